package probe

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

// Report describes the machine as this process may use it.
type Report struct {
	// Devices are the accelerators that the process's masks and [Options.Device]
	// leave: kind by kind in order of preference, then in the order that those
	// name them. It is never nil.
	Devices []device.Device `json:"devices"`
	// Main is the first usable device of the preferred kind, else the CPU.
	Main device.Info `json:"main_device"`
	// Secondary is the next usable device of that kind, else Main.
	Secondary device.Info `json:"secondary_device"`
	// Warning is set when Main is the CPU for want of anything better.
	Warning string `json:"warning,omitempty"`

	// Backends has each vendor that was asked, and the CPU.
	Backends          []Backend `json:"backends"`
	CUDAAvailable     bool      `json:"cuda_available"`
	DirectMLAvailable bool      `json:"directml_available"`
	// Notes say which probes are failing, or why there is no accelerator. Their
	// text stays the same for as long as the trouble does.
	Notes []string `json:"notes,omitempty"`

	// LogicalCores counts the cores on which the process may be scheduled.
	LogicalCores int `json:"cpu_logical_cores"`
	// Cores is LogicalCores, or the cgroup's quota if that is less.
	Cores int `json:"cpu_usable_cores"`
	// Threads and InteropThreads are what a lone worker would be given.
	Threads        int `json:"cpu_threads_configured"`
	InteropThreads int `json:"cpu_interop_threads_configured"`
}

// Backend says whether one vendor has devices on offer.
type Backend struct {
	// Name is the vendor's, or "directml" or "cpu".
	Name string      `json:"name"`
	Kind device.Kind `json:"kind"`
	// Collective is the devices' [device.Info.Backend].
	Collective string `json:"collective"`
	Available  bool   `json:"available"`
	// Failing is set when the vendor is present but its probe failed, so that
	// there may be devices that the report lacks. An absent vendor is not failing.
	Failing bool `json:"failing,omitempty"`
	// Reason says why the backend is not available, or why its reading is old.
	Reason string `json:"reason"`
}

// noneFound starts the note that gives each vendor's reason for having no device.
const noneFound = "no accelerator found"

// oldReading ends the reason of a backend that is failing but has worked before.
const oldReading = "; keeping the last good reading"

// Failure says why the devices of some vendors are unknown: their probes are
// failing and have never listed one. It is "" if there is no such vendor, and
// stays the same for as long as the trouble does.
func (r Report) Failure() string {
	var failures []string
	for _, b := range r.Backends {
		if b.Failing && !b.Available && !strings.HasSuffix(b.Reason, oldReading) {
			failures = append(failures, b.Name+": "+b.Reason)
		}
	}
	return strings.Join(failures, "; ")
}

// report puts the monitors' latest readings together. The caller holds p.mu.
func (p *Prober) report(cores int) Report {
	r := Report{Devices: []device.Device{}, LogicalCores: runtime.NumCPU(), Cores: cores}
	r.Threads, r.InteropThreads = device.Threads(cores, 1)
	var quiet []string // reasons that matter only if nothing at all is found
	for _, m := range p.monitors {
		name, devices := m.vendor.Name(), p.offers(m)
		reason, noteworthy := p.explain(m, len(devices))
		// Two vendors' GPUs share neither a numbering nor a job.
		if i := slices.IndexFunc(r.Devices, ofKind(m.vendor.Kind)); i >= 0 && len(devices) > 0 {
			devices, reason, noteworthy = nil, fmt.Sprintf("left out in favour of %s: mask that vendor's devices to use these", r.Devices[i].Vendor), true
		}
		if len(r.Devices) == 0 && len(devices) > 0 {
			r.Devices = append(devices, p.vanished(m, len(devices))...) //nolint:gocritic // the first vendor's need no copying
		} else {
			r.Devices = append(r.Devices, devices...)
		}
		if noteworthy {
			r.Notes = append(r.Notes, name+": "+reason)
		} else if reason != "" {
			quiet = append(quiet, name+": "+reason)
		}
		r.addBackend(m.vendor, Backend{Available: len(devices) > 0, Failing: p.failing(m), Reason: reason})
	}
	r.addBackend(&driver.Vendor{Kind: device.CPU}, Backend{Available: true})

	if i := slices.IndexFunc(p.monitors, func(m *monitor) bool { return p.trouble(m) == nil }); len(r.Devices) == 0 && i >= 0 && len(p.monitors[i].inventory) == 0 {
		r.Devices = append(r.Devices, p.vanished(p.monitors[i], 0)...) // a driver that works has lost them all
	}
	if len(r.Devices) == 0 && len(quiet) > 0 {
		r.Notes = append(r.Notes, noneFound+" ("+strings.Join(quiet, "; ")+")")
	}
	if missing := missingFrom(r.Devices, p.opts.Device); missing != "" {
		r.Notes = append(r.Notes, missing+" was asked for but is not visible")
	}
	withholdTwins(r.Devices)
	if kind := p.opts.Device.Kind; kind != "" {
		r.choose([]device.Kind{kind, device.CPU})
	} else {
		r.choose(p.opts.Prefer)
	}
	return r
}

func (r *Report) addBackend(v *driver.Vendor, b Backend) {
	b.Name, b.Kind, b.Collective = v.Name(), v.Kind, device.Info{Vendor: v.ID}.Backend()
	r.Backends = append(r.Backends, b)
	r.CUDAAvailable = r.CUDAAvailable || b.Available && v.ID == device.NVIDIA
	r.DirectMLAvailable = r.DirectMLAvailable || b.Available && v.Kind == device.DirectML
}

// staleAfter is how long a device keeps its good name without a reading.
const staleAfter = 5 * time.Minute

// offers returns the monitor's devices that are on offer, judged.
func (p *Prober) offers(m *monitor) []device.Device {
	devices := make([]device.Device, 0, len(m.inventory))
	lostOne := !m.inline && slices.ContainsFunc(m.inventory, func(e entry) bool { return e.Lost })
	for _, e := range m.inventory {
		if !e.offered {
			continue
		}
		e.MaskByUUID = lostOne
		if p.failing(m) && time.Since(m.lastGood) > staleAfter {
			e.Warn("its driver has stopped answering")
		}
		if reason, ok := p.faults[identity(e.Info)]; ok {
			e.Health, e.Reason = device.Failed, reason
		}
		devices = append(devices, driver.Judge(e.Reading, p.opts.AllowBusy))
	}
	return devices
}

// explain says what is amiss with a vendor that has so many devices on offer,
// and whether that is worth telling to someone who has other accelerators.
func (p *Prober) explain(m *monitor, offered int) (reason string, noteworthy bool) {
	switch err := p.trouble(m); {
	case err != nil && len(m.inventory) > 0:
		return err.Error() + oldReading, true
	case err != nil:
		return err.Error(), !driver.IsAbsent(err)
	case m.maskErr != nil:
		return m.maskErr.Error(), true
	case offered > 0:
		return "", false
	case len(m.inventory) == 0:
		return "the driver lists no device", false
	case !masked(m.vendor) && len(p.opts.Device.Indices) == 0:
		return "its only GPU is an integrated one, which is used with --device gpu", false
	}
	var limits []string
	for _, name := range device.MaskVariables(m.vendor.ID) {
		if value, ok := os.LookupEnv(name); ok {
			limits = append(limits, fmt.Sprintf("%s=%q", name, value))
		}
	}
	if len(p.opts.Device.Indices) > 0 {
		limits = append(limits, "the choice of "+p.opts.Device.String())
	}
	return "every device is hidden by " + strings.Join(limits, " and "), false
}

// missingFrom names the indices that were asked for in vain, or is "".
func missingFrom(devices []device.Device, wanted device.Selector) string {
	wanted.Indices = slices.DeleteFunc(slices.Clone(wanted.Indices), func(index int) bool {
		return slices.ContainsFunc(devices, func(d device.Device) bool { return d.Index == index })
	})
	if len(wanted.Indices) == 0 || wanted.Kind == device.CPU {
		return ""
	}
	return wanted.String()
}
