package agent

import (
	"context"
	"time"

	"github.com/rankcoord/rankcoord/probe"
)

// Devices is a launcher's prober with its first reading. The launcher counts its
// workers by that reading and its agent registers with it, since a vendor's
// library can take seconds to start.
type Devices struct {
	*probe.Prober
	Options probe.Options
	First   probe.Report
	// freshUntil is when First can no longer stand in for a reading.
	freshUntil time.Time
	reserved   reservation
}

// ReadDevices probes the devices that an agent with cfg would offer. Close the result when done.
func ReadDevices(ctx context.Context, cfg Config) (*Devices, error) {
	s, err := cfg.check()
	if err != nil {
		return nil, err
	}
	d := &Devices{Options: s.probeOptions()}
	if d.Prober, err = probe.New(d.Options); err != nil {
		return nil, invalid(err)
	}
	d.First = d.Prober.Probe(ctx)
	d.freshUntil = time.Now().Add(probeInterval)
	return d, nil
}

func (s *settings) probeOptions() probe.Options {
	return probe.Options{Device: s.selector, Prefer: s.Prefer, AllowBusy: s.AllowBusy, FatalXids: s.FatalXids, Simulate: s.Simulate, Name: s.Name, Logger: s.Logger}
}

// Probe returns the first reading once, if it is recent and no fault has been learnt of since.
func (d *Devices) Probe(ctx context.Context) probe.Report {
	fresh := time.Now().Before(d.freshUntil)
	if d.freshUntil = (time.Time{}); fresh {
		return d.reserved.arrange(d.First)
	}
	return d.reserved.arrange(d.Prober.Probe(ctx))
}

// SetFaults replaces the faults on record.
func (d *Devices) SetFaults(faults map[string]string) {
	if len(faults) > 0 {
		d.freshUntil = time.Time{}
	}
	d.Prober.SetFaults(faults)
}

// Close ends the prober that is in use, and gives up what Reserve has reserved.
func (d *Devices) Close() error {
	d.reserved.release()
	return d.Prober.Close()
}

// rename gives a node that has had to take another name simulated devices of its
// own, since their UUIDs follow from the name.
func (d *Devices) rename(name string) {
	if d.Options.Simulate == "" {
		return
	}
	d.Options.Name = name
	if renamed, err := probe.New(d.Options); err == nil { // the options have been accepted before
		_ = d.Prober.Close()
		d.Prober, d.freshUntil = renamed, time.Time{}
	}
}
