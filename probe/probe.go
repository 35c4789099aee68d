// Package probe finds this machine's accelerators and judges whether a job
// could use them. It knows nothing of the cluster.
//
// Vendors' libraries can hang or crash, so they are called in a child process:
// the importing program, started again under another name. This package takes
// that process over while it initialises, so a program needs no set-up for it.
//
// A tool or library that hangs, crashes or prints something unknown costs only
// that vendor's reading: the last good one stands, and the next probe tries again.
//
// The tests use made-up samples and libraries compiled against the vendors'
// headers; DXCore's needs the tag system and directx-headers-dev. They also play
// back real output from $COORD_REFERENCE_DATA/devices, which is not shipped. That
// has no NVIDIA fault or machine of several NVIDIA GPUs, no AMD load or ECC count,
// no spod-info, no "info -m" of an Ascend A3 or 950, and no busy Cambricon MLU.
package probe

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

// defaultTimeout allows for drivers that take seconds to wake each device.
const defaultTimeout = 15 * time.Second

// Options configure a [Prober]. The zero value offers every device.
type Options struct {
	// Device limits the report to one kind, or to some of its indices.
	Device device.Selector
	// Prefer orders the kinds. Those left out follow in the default order.
	Prefer []device.Kind
	// AllowBusy reports as free the devices that other programs are using.
	AllowBusy bool
	// FatalXids lists the Xids that fail a GPU, as in "48,79", or changes to the
	// default list, as in "+94,-109". "-ecc" tolerates uncorrected ECC errors.
	FatalXids string
	// Simulate replaces the machine's devices with made-up ones. It is a
	// comma-separated list of KIND=COUNT, vendor=NAME, nvlink=DOMAIN and
	// conditions=FILE, where FILE has lines such as "3 failed Xid 79" or "2 busy".
	Simulate string
	// Name makes the UUIDs of simulated devices unique to a node.
	Name string
	// Timeout bounds one reading of one vendor's devices. Zero means 15 s.
	Timeout time.Duration
	// Logger hears of faults and of probes that fail or recover. Nil discards.
	Logger *slog.Logger
}

// Prober reads the devices on request, and remembers what it has seen.
// It is safe for concurrent use.
type Prober struct {
	opts    Options
	fatal   fatalSet
	host    *driver.Host
	cancel  context.CancelFunc
	changed chan struct{}

	scanBus sync.Once
	bus     []driver.PCIClass

	mu       sync.Mutex
	monitors []*monitor // in order of preference
	faults   map[string]string
}

// New checks the options. It touches no device before the first [Prober.Probe].
func New(opts Options) (*Prober, error) {
	sim, err := parseSimulation(opts.Simulate, opts.Name)
	if err != nil {
		return nil, fmt.Errorf("cannot simulate %q: %w", opts.Simulate, err)
	}
	if opts.Prefer, err = completePreference(opts.Prefer); err != nil {
		return nil, err
	}
	if opts.Device, err = device.ParseSelector(opts.Device.String()); err != nil {
		return nil, err
	}
	fatal, err := parseFatal(opts.FatalXids)
	if err != nil {
		return nil, err
	}
	if opts.Timeout < 0 {
		return nil, fmt.Errorf("the probe timeout %s is negative: give a positive one, or 0 for %s", opts.Timeout, defaultTimeout)
	}
	opts.Timeout = cmp.Or(opts.Timeout, defaultTimeout)
	if opts.Logger == nil {
		opts.Logger = slog.New(slog.DiscardHandler)
	}

	life, cancel := context.WithCancel(context.Background())
	p := &Prober{opts: opts, fatal: fatal, cancel: cancel, changed: make(chan struct{}, 1), faults: map[string]string{}}
	p.host = &driver.Host{Root: driver.Root, Life: life, Log: opts.Logger, Fault: p.faultEvent}
	for _, v := range vendorsBy(opts.Prefer) {
		switch {
		case opts.Device.Kind != "" && opts.Device.Kind != v.Kind:
		case sim == nil:
			p.monitors = append(p.monitors, &monitor{vendor: v, source: v.Open(p.host)})
		case sim.counts[v] > 0:
			p.monitors = append(p.monitors, &monitor{vendor: v, source: sim.source(v), inline: true})
		}
	}
	if sim != nil && sim.conditions != "" {
		sim.watch(p.host, p.wake)
	}
	return p, nil
}

func completePreference(prefer []device.Kind) ([]device.Kind, error) {
	var order []device.Kind
	for _, name := range slices.Concat(prefer, device.DefaultPreference()) {
		kind, err := device.ParseKind(string(name))
		if err != nil {
			return nil, err
		}
		if !slices.Contains(order, kind) {
			order = append(order, kind)
		}
	}
	return order, nil
}

// Probe reads every vendor's devices anew, all at once. A vendor that fails, or
// has not answered when ctx ends, keeps its last good reading.
func (p *Prober) Probe(ctx context.Context) Report {
	waits := make([]func(context.Context), len(p.monitors))
	for i, m := range p.monitors {
		waits[i] = p.refresh(m)
	}
	for _, wait := range waits {
		wait(ctx)
	}
	cores := p.cores()

	p.mu.Lock()
	defer p.mu.Unlock()
	return p.report(cores)
}

// Changed receives when a fault has come to light between probes, such as an
// Xid. The next [Prober.Probe] shows it. The channel is never closed.
func (p *Prober) Changed() <-chan struct{} { return p.changed }

func (p *Prober) wake() {
	select {
	case p.changed <- struct{}{}:
	default:
	}
}

// Faults returns the faults on record: a reason for each [device.Info.Identity]
// under [BootID]. Such a device stays failed even if it looks well again.
func (p *Prober) Faults() map[string]string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.faults)
}

// SetFaults replaces the record. Nil clears it, and so forgets the devices that
// have vanished. A fault that the vendor still reports returns at the next probe.
func (p *Prober) SetFaults(faults map[string]string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.faults)
	maps.Copy(p.faults, faults)
	for _, m := range p.monitors {
		m.inventory = slices.DeleteFunc(m.inventory, func(e entry) bool {
			_, kept := p.faults[identity(e.Info)]
			return e.gone && !kept
		})
	}
}

// faultEvent records a fault that is not part of a reading.
func (p *Prober) faultEvent(which device.Info, reason string) {
	if p.fatal.tolerates(reason) {
		p.opts.Logger.Info("device reported an error that is not fatal", "device", label(which), "error", reason)
		p.wake() // the next reading asks the driver whether the device needs recovery
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	// An event can overtake the reading that first lists its device.
	isNew := which.UUID != "" && p.record(which, reason)
	for _, m := range p.monitors {
		for _, e := range m.inventory {
			if resemble(&e.Info, &which) && p.record(e.Info, reason) {
				isNew = true
			}
		}
	}
	if isNew {
		p.wake()
	}
}

// record keeps a device's first fault, since later ones tend to follow from it.
func (p *Prober) record(d device.Info, reason string) (isNew bool) {
	id := identity(d)
	if _, known := p.faults[id]; known {
		return false
	}
	p.faults[id] = reason
	p.opts.Logger.Warn("device failed", "device", label(d), "identity", id, "reason", reason)
	return true
}

// Close ends the prober's child processes. Later probes repeat the last reading.
func (p *Prober) Close() error {
	p.mu.Lock()
	p.cancel()
	p.mu.Unlock()

	done := make(chan struct{})
	go func() {
		p.host.Tasks.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(2 * driver.Grace):
		// Nothing can end a call that is stuck inside a driver.
		p.opts.Logger.Warn("a device probe is stuck and was left behind")
	}
	return nil
}

// BootID names this run of this machine's kernel. Containers on a machine share
// it. Where the system tells none, it is the machine's name.
func BootID() string { return driver.BootID() }
