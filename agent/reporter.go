package agent

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe"
	"github.com/rankcoord/rankcoord/probe/device"
)

const (
	probeInterval = 10 * time.Second
	// unsettledInterval is the pace while a device's state is changing or something is left undone.
	unsettledInterval = time.Second
	// urgentProbeLimit is how long others are kept waiting by a vendor's tool that hangs.
	urgentProbeLimit = 5 * time.Second
)

// reporter probes the devices, holds the ports and publishes the node's status.
// It writes only when there is news. One goroutine uses it at a time.
type reporter struct {
	*Node
	template model.Offer
	sealed   etcdstore.SealedOffer
	reading  probe.Report
	health   health
	ports    portPool
	// inherited are the faults that earlier agents of the machine found, and
	// stored those of this one's own that the store is known to have.
	inherited, stored map[string]string
}

func newReporter(n *Node, template model.Offer) *reporter {
	r := &reporter{Node: n, template: template, health: health{}, ports: portPool{hold: n.cfg.Hold, log: n.log}}
	n.mu.RLock()
	defer n.mu.RUnlock()
	r.ports.resume(slices.Concat(n.rankPorts(), n.masterPorts()))
	return r
}

// introduce returns the report to register with.
func (r *reporter) introduce(ctx context.Context) (etcdstore.Report, error) {
	if r.sealed.Offer == nil {
		if err := r.inherit(ctx); err != nil {
			return etcdstore.Report{}, err
		}
		r.probe(ctx, true)
	}
	return r.report(requests{}), nil
}

// rename gives a launcher a name with a suffix.
func (r *reporter) rename(name string) {
	launcher := *r.template.Launcher
	launcher.Machine = r.template.Machine()
	r.template.Name, r.template.Launcher = name, &launcher
	r.sealed = etcdstore.SealedOffer{} // so that the devices are read again
	if r.cfg.Renamed != nil {
		r.cfg.Renamed(name)
	}
}

// run reports until ctx ends or the registration has lapsed.
func (r *reporter) run(ctx context.Context, presence *etcdstore.Presence) error {
	if len(r.inherited) > 0 { // an undrain just before the registration could not reach this agent
		if err := r.inherit(ctx); err != nil {
			return err
		}
		r.probe(ctx, false)
		r.wakeReporter()
	}
	next := time.NewTimer(probeInterval)
	defer next.Stop()
	var lastCause string
	for {
		routine := false
		select {
		case <-r.due:
		case <-r.cfg.Prober.Changed():
			routine = true
		case <-next.C:
			routine = true
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		err := r.round(ctx, presence, routine)
		if errors.Is(err, etcdstore.ErrNotRegistered) {
			return err
		}
		if err == nil {
			lastCause = ""
		} else if err.Error() != lastCause && ctx.Err() == nil {
			lastCause = err.Error()
			r.log.Warn("publishing the node's status failed; trying again", "error", err)
		}
		if err != nil || r.health.unsettled() || r.ports.short {
			next.Reset(unsettledInterval)
		} else if routine {
			next.Reset(probeInterval)
		}
	}
}

func (r *reporter) round(ctx context.Context, presence *etcdstore.Presence, routine bool) error {
	r.mu.RLock()
	asked, offer, status := r.requests(), r.offer.Hash, r.status
	r.mu.RUnlock()
	if asked.clear != 0 {
		r.cfg.Prober.SetFaults(nil)
		r.inherited = nil
	}
	if asked.any() {
		asked = r.probeFor(ctx, asked)
	} else if routine {
		r.probe(ctx, false)
	}

	report := r.report(asked)
	if !asked.any() && report.Offer.Hash == offer && sameNews(report.Status, status) && maps.Equal(report.Faults, r.stored) {
		return nil
	}
	if err := presence.Publish(ctx, report); err != nil {
		r.mu.Lock()
		r.status.Offer = "" // the write may have landed, so the next must be made whatever it says
		r.mu.Unlock()
		return err
	}
	r.published(report)
	r.stored = report.Faults
	return nil
}

// probeFor probes on behalf of requests, and returns those that the reading is good for.
// A roll call is answered in any case, but a device is let go only once it has been read anew.
func (r *reporter) probeFor(ctx context.Context, asked requests) requests {
	if asked.called {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, urgentProbeLimit)
		defer cancel()
	}
	if r.probe(ctx, true); slices.ContainsFunc(r.reading.Backends, outdated) {
		r.probe(ctx, true) // it may take a second reading to confirm that a device has vanished
	}
	asked.released = slices.DeleteFunc(asked.released, func(share *model.Share) bool {
		unread := func(b probe.Backend) bool { return b.Kind == share.Kind && outdated(b) }
		return len(share.Seat.Devices) > 0 && (ctx.Err() != nil || slices.ContainsFunc(r.reading.Backends, unread))
	})
	return asked
}

// outdated reports whether a vendor's devices are on offer from an earlier reading.
func outdated(b probe.Backend) bool { return b.Failing && b.Available }

// sameNews ignores answers, which need no withdrawing.
func sameNews(a, b model.Status) bool {
	a.Answers, a.Ended, b.Answers, b.Ended = nil, nil, nil, nil
	return reflect.DeepEqual(a, b)
}

// probe reads the devices. anew says to believe the reading at once.
func (r *reporter) probe(ctx context.Context, anew bool) {
	reading := r.cfg.Prober.Probe(ctx)
	for _, note := range reading.Notes {
		switch {
		case r.sealed.Offer != nil, r.template.Launcher != nil: // a launcher has told its user
		case len(reading.Devices) > 0: // others may be missing, as when a mask names one that is not there
			r.log.Warn(note)
		default:
			r.log.Info(note)
		}
	}
	same := slices.EqualFunc(reading.Devices, r.reading.Devices, func(a, b device.Device) bool { return reflect.DeepEqual(a.Info, b.Info) })
	stale := !same || reading.Cores != r.reading.Cores || r.sealed.Offer == nil
	if r.reading = reading; stale {
		r.seal()
	}

	faults := r.cfg.Prober.Faults()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.health.observe(reading.Devices, r.BootID, r.claimed(), anew)
	if !maps.Equal(faults, r.Faults) {
		r.Faults = faults
		r.remember()
	}
}

func (r *reporter) seal() {
	offer := r.template
	offer.Cores = r.reading.Cores
	offer.Devices = make([]device.Info, len(r.reading.Devices))
	for i, d := range r.reading.Devices {
		offer.Devices[i], offer.NVLink = d.Info, cmp.Or(offer.NVLink, d.NVLinkDomain)
	}
	r.sealed = etcdstore.Seal(&offer)
}

// claimed returns the identities of the devices in the node's holdings. n.mu must be held.
func (n *Node) claimed() (identities []string) {
	for _, h := range n.Holdings {
		for _, d := range h.Share.Seat.DevicesIn(h.part.Offer) {
			identities = append(identities, d.Identity(n.BootID))
		}
	}
	return identities
}

func (r *reporter) report(asked requests) etcdstore.Report {
	r.mu.RLock()
	orders, masters, ranks, ahead, unprotected := r.inbox.Orders, r.masterPorts(), r.rankPorts(), r.ahead(), r.unprotected()
	supervised := r.hasSupervision()
	unfit, answersWithin := r.unfit(), r.answersWithin()
	settled := r.settled
	r.mu.RUnlock()
	if settled != nil && r.template.Provisional {
		settled.putIn(&r.template)
		r.seal()
	}
	return etcdstore.Report{
		Offer: r.sealed, Released: asked.released, Cleared: asked.clear, Faults: r.ownFaults(),
		Status: model.Status{
			Offer: r.sealed.Hash, Conditions: r.health.conditions(r.reading.Devices, r.template.BootID),
			Notes: r.reading.Notes, Blind: r.reading.Failure(),
			Ports: r.ports.reconcile(time.Now(), orders, masters, ranks), Answers: asked.answers, Ended: asked.ended, Ahead: ahead, Unprotected: unprotected,
			Supervised: supervised, Unfit: unfit, AnswersWithin: answersWithin,
		},
	}
}

func (r *reporter) published(report etcdstore.Report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.offer, r.status = report.Offer, report.Status
}
