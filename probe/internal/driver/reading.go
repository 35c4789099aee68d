package driver

import (
	"cmp"

	"github.com/rankcoord/rankcoord/probe/device"
)

// Reading is what a vendor says of a device. A source sets Health only for what
// the figures do not show: a fault, or a device that is held exclusively.
type Reading struct {
	device.Device
	Parent *MIGParent `json:"parent,omitempty"`
	// Temporary marks a failure that ends when the driver stops reporting it, and so is not recorded.
	Temporary bool `json:"temporary,omitempty"`
	// Lost marks a device that no longer answers.
	Lost bool `json:"lost,omitempty"`
	// BadECC is whether it has had an uncorrected ECC error, which a site may tolerate.
	BadECC bool `json:"bad_ecc,omitempty"`
	// Idle is whether it is certain that no process computes on it.
	Idle bool `json:"idle,omitempty"`
	// HostMemory is whether the operating system keeps its own caches in the device's memory.
	HostMemory bool `json:"host_memory,omitempty"`
	// Integrated marks a processor's built-in GPU, which is there to drive a display.
	Integrated bool `json:"integrated,omitempty"`
	// Unsliced marks a GPU that has MIG on and no slice, which makes it no device.
	Unsliced bool `json:"unsliced,omitempty"`
}

// Fail marks the device as failed for good, for the first reason that it is given.
func (r *Reading) Fail(reason string) {
	if r.Health != device.Failed || r.Temporary {
		r.Health, r.Reason, r.Temporary = device.Failed, reason, false
	}
}

// Lose is Fail for a device that no longer answers.
func (r *Reading) Lose(reason string) {
	r.Fail(reason)
	r.Lost = true
}

// Suspend marks the device as failed in this reading only.
func (r *Reading) Suspend(reason string) {
	if r.Health != device.Failed {
		r.Health, r.Reason, r.Temporary = device.Failed, reason, true
	}
}

// Warn adds to the device's warning.
func (r *Reading) Warn(warning string) {
	if r.Warning != "" {
		r.Warning += "; "
	}
	r.Warning += warning
}

// Occupy marks the device as busy, unless it has failed.
func (r *Reading) Occupy(reason string) {
	if r.Health != device.Failed {
		r.Health, r.Reason = device.Busy, reason
	}
}

// ByIndex orders readings by their indices.
func ByIndex(a, b Reading) int { return cmp.Compare(a.Index, b.Index) }

// busyPercent of a device's time or memory makes it busy.
const busyPercent = 50

// Judge settles a device's health. Its reasons carry no figures, so that they
// stay the same while the load changes.
func Judge(r Reading, allowBusy bool) device.Device {
	d := r.Device
	byFigures := !allowBusy && !r.Idle
	switch {
	case d.Health == device.Failed, d.Health == device.Busy && !allowBusy:
	case byFigures && !r.HostMemory && d.MemoryUsedMiB != nil && d.MemoryTotalMiB > 0 && *d.MemoryUsedMiB*100 >= d.MemoryTotalMiB*busyPercent:
		d.Health, d.Reason = device.Busy, "busy: half or more of its memory is in use"
	case byFigures && d.LoadPercent != nil && *d.LoadPercent >= busyPercent:
		d.Health, d.Reason = device.Busy, "busy: its load is 50% or more"
	default:
		d.Health, d.Reason = device.Free, d.Warning
	}
	d.Usable = d.Health == device.Free
	return d
}

// The reasons that several vendors give.
const (
	UncorrectedECC = "uncorrected ECC error"
	RemapFailed    = "a row remap failed"
	HeldExclusive  = "busy: held in exclusive mode"
)

// XidPrefix and a number make the reason of an event that NVIDIA's driver has raised.
const XidPrefix = "Xid "

// MIGParent is the GPU that a MIG slice is cut from, as a mask may name it.
type MIGParent struct {
	Index int    `json:"index"`
	UUID  string `json:"uuid"`
	// Instance is "GI/CI", the slice's GPU and compute instance, if known.
	Instance string `json:"instance,omitempty"`
}
