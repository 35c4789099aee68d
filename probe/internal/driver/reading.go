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
}

// Fail marks the device as failed, for the first reason that it is given.
func (r *Reading) Fail(reason string) {
	if r.Health != device.Failed {
		r.Health, r.Reason = device.Failed, reason
	}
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
func Judge(d device.Device, allowBusy bool) device.Device {
	switch {
	case d.Health == device.Failed:
	case allowBusy && d.Health == device.Busy:
		d.Health, d.Reason = device.Free, ""
	case allowBusy:
		d.Health = device.Free
	case d.Health == device.Busy:
	case d.MemoryUsedMiB != nil && d.MemoryTotalMiB > 0 && *d.MemoryUsedMiB*100 >= d.MemoryTotalMiB*busyPercent:
		d.Health, d.Reason = device.Busy, "busy: half or more of its memory is in use"
	case d.LoadPercent != nil && *d.LoadPercent >= busyPercent:
		d.Health, d.Reason = device.Busy, "busy: its load is 50% or more"
	default:
		d.Health = device.Free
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

// MIGParent is the GPU that a MIG slice is cut from, as a mask may name it.
type MIGParent struct {
	Index int    `json:"index"`
	UUID  string `json:"uuid"`
	// Instance is "GI/CI", the slice's GPU and compute instance, if known.
	Instance string `json:"instance,omitempty"`
}
