package probe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rankcoord/rankcoord/probe/device"
)

// withholdTwins keeps a card that both its own driver and DirectML list from
// going to two jobs: it is usable under the preferred kind only. The two share
// no identifier, so cards of the same model are all taken for twins.
func withholdTwins(devices []device.Device) {
	for i := range devices {
		d := &devices[i]
		for _, earlier := range devices[:i] {
			if d.Usable && (d.Kind == device.DirectML) != (earlier.Kind == device.DirectML) && d.Name == earlier.Name {
				d.Health, d.Usable = device.Busy, false
				d.Reason = fmt.Sprintf("also offered as a %s device: prefer %s to use it here", earlier.Kind, d.Kind)
			}
		}
	}
}

// choose sets the main and secondary devices.
func (r *Report) choose(prefer []device.Kind) {
	cpu := device.Info{Kind: device.CPU, Name: "CPU"}
	r.Main, r.Secondary = cpu, cpu
	for _, kind := range prefer[:slices.Index(prefer, device.CPU)] {
		usable := func(d device.Device) bool { return d.Kind == kind && d.Usable }
		if main := slices.IndexFunc(r.Devices, usable); main >= 0 {
			next := main + 1 + slices.IndexFunc(r.Devices[main+1:], usable) // main again if there is no other
			r.Main, r.Secondary, r.Warning = r.Devices[main].Info, r.Devices[next].Info, ""
			return
		}
		r.Warning = "no accelerator of a preferred kind is usable, so the main device is the CPU"
	}
}

// The three ways in which [Report.Usable] can fall short, for [errors.Is].
var (
	ErrNoneVisible = errors.New("no accelerator is visible")
	ErrTooFew      = errors.New("the machine has too few devices")
	ErrOccupied    = errors.New("too few devices are free")
)

// Usable returns the first n usable devices of one kind: the most preferred that
// has any. 0 gives none, and -1 all that are usable. A shortage is
// [ErrNoneVisible], [ErrTooFew] or [ErrOccupied], and names what is in the way.
func (r Report) Usable(n int) ([]device.Device, error) {
	switch {
	case n < -1:
		return nil, fmt.Errorf("cannot find %d devices: give a count, or -1 for all", n)
	case n == 0:
		return []device.Device{}, nil
	case len(r.Devices) == 0:
		return nil, r.withNotes(ErrNoneVisible)
	}
	first := slices.IndexFunc(r.Devices, func(d device.Device) bool { return d.Usable })
	kind := r.Devices[max(first, 0)].Kind
	usable := r.usableOf(kind)
	if n == -1 {
		return usable, nil
	}
	if n <= len(usable) {
		return usable[:n], nil
	}

	var occupied []string
	for _, d := range r.Devices {
		if d.Kind == kind && !d.Usable {
			occupied = append(occupied, fmt.Sprintf("%s (%s)", label(d.Info), d.Reason))
		}
	}
	total := len(usable) + len(occupied)
	if n > total {
		return nil, fmt.Errorf("%w: %d asked for, and it has only %d of kind %s", ErrTooFew, n, total, kind)
	}
	return nil, fmt.Errorf("%w: %d asked for, and only %d of %d free; occupied: %s",
		ErrOccupied, n, len(usable), total, strings.Join(occupied, ", "))
}

// Confirm returns check's error about a report. If that is [ErrOccupied], it first
// takes further readings: an idle GPU shows a load while its driver starts.
func (p *Prober) Confirm(ctx context.Context, r Report, check func(Report) error) (Report, error) {
	const samples, apart = 3, time.Second
	err := check(r)
	for taken := 1; taken < samples && errors.Is(err, ErrOccupied); taken++ {
		select {
		case <-ctx.Done():
			return r, context.Cause(ctx)
		case <-time.After(apart):
		}
		r = p.Probe(ctx)
		err = check(r)
	}
	return r, err
}

func (r Report) usableOf(kind device.Kind) []device.Device {
	return slices.DeleteFunc(append([]device.Device{}, r.Devices...), func(d device.Device) bool { return d.Kind != kind || !d.Usable })
}

// withNotes adds to err what the report knows of missing devices.
func (r Report) withNotes(err error) error {
	if len(r.Notes) == 0 {
		return err
	}
	notes := slices.Clone(r.Notes)
	for i, note := range notes {
		// err has said as much already.
		if reasons, ok := strings.CutPrefix(note, noneFound+" ("); ok {
			notes[i] = strings.TrimSuffix(reasons, ")")
		}
	}
	return fmt.Errorf("%w: %s", err, strings.Join(notes, "; "))
}

func ofKind(kind device.Kind) func(device.Device) bool {
	return func(d device.Device) bool { return d.Kind == kind }
}

// label names a device as a device string does.
func label(d device.Info) string { return string(d.Kind) + ":" + strconv.Itoa(d.Index) }
