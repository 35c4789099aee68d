// Package driver is what the vendors' packages share: the form of a reading, and
// the means to take one from a tool's text, from sysfs or from a library.
package driver

import (
	"cmp"
	"context"
	"errors"

	"github.com/rankcoord/rankcoord/probe/device"
)

// Vendor is one way of finding devices. Each has a package, a place in probe's list,
// and a row in package device's table of runtimes.
type Vendor struct {
	ID   device.Vendor
	Kind device.Kind
	// PCI tells a missing driver from missing hardware.
	PCI  PCIClass
	Open func(*Host) Source
	// Visible applies the vendor's masks as its runtime would. The error says
	// what is wrong with a mask, and comes with whatever that mask leaves.
	Visible func(all []Reading, env LookupEnv) ([]Reading, error)
	// Library, if there is one, is served by a child process.
	Library *Library
}

// Source reads one vendor's devices. It is never called twice at once.
type Source interface {
	// Read lists every device, masked or not, by ascending index. Output that it
	// does not understand is an error, since a device left out counts as lost.
	Read(ctx context.Context) ([]Reading, error)
}

// TextSource is a source that may have taken its last reading from a tool's
// text, which can lose lines without a sign.
type TextSource interface{ ReadsText() bool }

// Name is the vendor's id or, if it has none, its kind.
func (v *Vendor) Name() string { return cmp.Or(string(v.ID), string(v.Kind)) }

// Absent is the error of a vendor whose software is not installed, which on
// most machines is no trouble.
type Absent string

func (a Absent) Error() string { return string(a) }

// IsAbsent reports whether an error is, or wraps, an [Absent].
func IsAbsent(err error) bool {
	_, ok := errors.AsType[Absent](err)
	return ok
}

// failure is an error with a vendor's own words attached. They may differ each
// time, by a timestamp or an address, while the trouble stays the same.
type failure struct{ what, words string }

func (f failure) Error() string {
	if f.words == "" {
		return f.what
	}
	return f.what + ": " + f.words
}

// SameTrouble reports whether two errors are the same but for a vendor's own words.
func SameTrouble(a, b error) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	gist := func(err error) string {
		if f, ok := errors.AsType[failure](err); ok {
			return f.what
		}
		return err.Error()
	}
	return gist(a) == gist(b)
}

// PCIClass is a PCI vendor id and the start of a class code, as sysfs spells them.
type PCIClass struct{ Vendor, Class string }
