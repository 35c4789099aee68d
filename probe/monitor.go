package probe

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

// monitor follows one vendor, one reading at a time. Prober.mu guards all of it
// but the first three fields, which never change.
type monitor struct {
	vendor *driver.Vendor
	source driver.Source
	inline bool // the source cannot block, so needs no goroutine

	next      chan struct{} // closed when the reading that has yet to start ends
	running   bool
	started   time.Time // of the reading under way
	lastGood  time.Time // when the latest reading that worked ended
	answered  bool
	timedOut  bool  // the last reading ran out of time
	err       error // of the last reading
	maskErr   error
	inventory inventory
	missed    map[string]bool // identities that one reading has left out, unconfirmed
}

// refresh asks for a reading that starts after this call, and returns a function
// that waits for it. Callers that arrive during a reading share the next one.
func (p *Prober) refresh(m *monitor) (wait func(context.Context)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.host.Life.Err() != nil {
		return func(context.Context) {}
	}
	if m.inline {
		fresh, err := m.source.Read(p.host.Life)
		p.takeIn(m, fresh, err)
		return func(context.Context) {}
	}

	limit := p.opts.Timeout + driver.Grace
	if m.timedOut || p.stuck(m) {
		// A vendor that is known to hang must not hold up news of the others.
		limit = min(p.opts.Timeout, driver.Grace)
	}
	if m.next == nil {
		m.next = make(chan struct{})
	}
	if !m.running {
		m.running, m.started = true, time.Now()
		p.host.Tasks.Go(func() {
			for p.readNext(m) {
			}
		})
	}
	done, deadline := m.next, time.Now().Add(limit)
	return func(ctx context.Context) {
		select {
		case <-done:
		case <-ctx.Done():
		case <-time.After(time.Until(deadline)):
		}
	}
}

// readNext takes the reading that callers are waiting for, if there is one.
// It outlasts them, so that a caller in a hurry kills no healthy child process.
func (p *Prober) readNext(m *monitor) bool {
	p.mu.Lock()
	done := m.next
	m.next, m.running, m.started = nil, done != nil, time.Now()
	p.mu.Unlock()
	if done == nil {
		return false
	}
	defer close(done)

	ctx, cancel := context.WithTimeoutCause(p.host.Life, p.opts.Timeout, p.noAnswer())
	defer cancel()
	fresh, err := m.source.Read(ctx)
	timedOut := ctx.Err() != nil
	if err == nil {
		locate(p.host, fresh)
	} else {
		err = p.checkAgainstBus(err, m.vendor.PCI)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.host.Life.Err() == nil {
		m.timedOut = timedOut
		p.takeIn(m, fresh, err)
	}
	return true
}

// checkAgainstBus judges a vendor's error by whether the PCI bus has one of its devices.
// Login nodes often share their software with the machines that have them.
func (p *Prober) checkAgainstBus(err error, pci driver.PCIClass) error {
	switch {
	case driver.NoPermission.MatchString(err.Error()):
		if driver.IsAbsent(err) && p.countOnBus(pci) > 0 {
			return errors.New(err.Error()) // the device is there, so this is no absence
		}
	case driver.IsAbsent(err) && p.countOnBus(pci) > 0:
		return driver.Absent(err.Error() + ", although the PCI bus has such a device: install its driver")
	case driver.NoDriverOrDevice.MatchString(err.Error()) && p.countOnBus(pci) == 0:
		return fmt.Errorf("%w, and %w", err, driver.Absent("the PCI bus has no such device"))
	}
	return err
}

func (p *Prober) noAnswer() error { return fmt.Errorf("no answer within %s", p.opts.Timeout) }

// stuck reports whether the reading under way has outlived its timeout.
func (p *Prober) stuck(m *monitor) bool {
	return m.running && time.Since(m.started) > p.opts.Timeout
}

// trouble says why the monitor has no current reading, or is nil.
func (p *Prober) trouble(m *monitor) error {
	switch {
	case p.stuck(m) && !m.timedOut:
		return p.noAnswer()
	case !m.answered:
		return errors.New("no answer yet")
	}
	return m.err
}

// failing reports whether the vendor is present and yet has no current reading.
func (p *Prober) failing(m *monitor) bool {
	err := p.trouble(m)
	return err != nil && (!driver.IsAbsent(err) || len(m.inventory) > 0)
}

// takeIn brings the monitor up to date with the outcome of a reading.
func (p *Prober) takeIn(m *monitor, fresh []driver.Reading, err error) {
	m.answered = true
	for i := range fresh {
		fresh[i].Kind, fresh[i].Vendor = m.vendor.Kind, m.vendor.ID
		fresh[i].Name = driver.Printable(fresh[i].Name)
		p.fatal.judgeECC(&fresh[i])
	}
	if err == nil {
		err = m.confirmLosses(fresh)
	}
	if !driver.SameTrouble(m.err, err) {
		switch log := p.opts.Logger.With("vendor", m.vendor.Name()); {
		case err == nil:
			log.Info("device probe works again")
		case !driver.IsAbsent(err) || len(m.inventory) > 0:
			log.Warn("device probe failed", "error", err)
		}
		m.err = err
	}
	if err != nil {
		return
	}

	var visible []driver.Reading
	visible, m.maskErr = m.vendor.Visible(fresh, os.LookupEnv)
	m.inventory, m.lastGood = m.inventory.update(fresh, selectIndices(p.withoutIntegrated(m, visible), p.opts.Device.Indices)), time.Now()
	for _, e := range m.inventory {
		if e.Health == device.Failed && !e.Temporary {
			p.record(e.Info, e.Reason)
		}
	}
}

// confirmLosses holds back the first reading of a tool's text that leaves a
// device out, because a device that has vanished is failed for good.
func (m *monitor) confirmLosses(fresh []driver.Reading) error {
	if text, ok := m.source.(driver.TextSource); !ok || !text.ReadsText() {
		m.missed = nil
		return nil
	}
	missed, confirmed := map[string]bool{}, true
	for i, e := range slices.Clone(m.inventory).update(fresh, nil)[:len(m.inventory)] {
		if id := identity(e.Info); e.gone && !m.inventory[i].gone {
			missed[id], confirmed = true, confirmed && m.missed[id]
		}
	}
	if confirmed {
		m.missed = nil
		return nil
	}
	maps.Copy(missed, m.missed)
	m.missed = missed
	return errors.New("a device is missing from the list, which the next probe must confirm")
}

// withoutIntegrated leaves out the GPUs that are there to drive a display, unless
// the user has named them, or has asked for their kind and there is no other.
func (p *Prober) withoutIntegrated(m *monitor, visible []driver.Reading) []driver.Reading {
	if !slices.ContainsFunc(visible, func(r driver.Reading) bool { return r.Integrated }) {
		return visible
	}
	discrete := driver.Filter(visible, func(r driver.Reading) bool { return !r.Integrated })
	if masked(m.vendor) || len(p.opts.Device.Indices) > 0 || p.opts.Device.Kind != "" && len(discrete) == 0 {
		return visible
	}
	return discrete
}

func masked(v *driver.Vendor) bool {
	_, set := driver.FindMask(os.LookupEnv, device.MaskVariables(v.ID)...)
	return set
}

// selectIndices returns the indices of the devices to offer: those of wanted
// that are visible, or with none wanted, all that are.
func selectIndices(visible []driver.Reading, wanted []int) []int {
	indices := make([]int, len(visible))
	for i, r := range visible {
		indices[i] = r.Index
	}
	if len(wanted) == 0 {
		return indices
	}
	return slices.DeleteFunc(slices.Clone(wanted), func(i int) bool { return !slices.Contains(indices, i) })
}
