package agent

import (
	"context"
	"maps"
)

// A launcher remembers nothing, so a machine's device faults reach it through the
// store. Every agent stores the faults that it has found by itself, and a launcher
// inherits them all. It never stores what it has inherited, so the records do not
// multiply, and one that an undrain has deleted stays deleted.

// inherit gives a launcher's prober the faults that are on record for its machine.
// A daemon has its own record, and reads nothing.
func (r *reporter) inherit(ctx context.Context) error {
	if r.template.Launcher == nil {
		return nil
	}
	store, err := r.connected()
	if err != nil {
		return err
	}
	recorded, err := store.Faults(ctx, r.template.Machine(), r.template.BootID)
	if err != nil {
		return err
	}
	own := r.ownFaults()
	maps.DeleteFunc(recorded, func(identity, _ string) bool { _, found := own[identity]; return found })
	if len(recorded) > 0 || len(r.inherited) > 0 {
		maps.Copy(own, recorded)
		r.cfg.Prober.SetFaults(own)
		r.inherited = recorded
	}
	return nil
}

// ownFaults returns the faults that this agent has found by itself.
func (r *reporter) ownFaults() map[string]string {
	own := map[string]string{}
	for identity, reason := range r.cfg.Prober.Faults() {
		if _, inherited := r.inherited[identity]; !inherited {
			own[identity] = reason
		}
	}
	return own
}
