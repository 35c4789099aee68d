package driver

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/probe/device"
)

// LookupEnv is [os.LookupEnv].
type LookupEnv func(name string) (string, bool)

// Mask is the value of a variable that hides devices.
type Mask struct {
	variable string
	entries  []string
}

// FindMask returns the first of the variables that is set.
func FindMask(env LookupEnv, variables ...string) (Mask, bool) {
	for _, name := range variables {
		value, ok := env(name)
		if !ok {
			continue
		}
		m := Mask{variable: name}
		for entry := range strings.SplitSeq(value, ",") {
			m.entries = append(m.entries, strings.TrimSpace(entry))
		}
		return m, true
	}
	return Mask{}, false
}

// Len counts the entries, up to one that says "no more".
func (m Mask) Len() int {
	if end := slices.IndexFunc(m.entries, func(entry string) bool { return entry == "" || entry == "-1" }); end >= 0 {
		return end
	}
	return len(m.entries)
}

// OnRepeat is what a runtime does on meeting a device twice in a mask.
type OnRepeat int

// A runtime passes over the repeat, ends the mask there, or hides every device.
const (
	SkipRepeat OnRepeat = iota
	EndAtRepeat
	VoidAtRepeat
)

// Apply returns the devices that the entries name, up to the first that names none.
func (m Mask) Apply(resolve func(entry string) []Reading, repeat OnRepeat) ([]Reading, error) {
	var visible []Reading
	for _, entry := range m.entries[:m.Len()] {
		named := resolve(entry)
		if len(named) == 0 {
			return visible, fmt.Errorf("%s ends at %q, which does not name one device", m.variable, entry)
		}
		for _, r := range named {
			switch {
			case !slices.ContainsFunc(visible, HasIndex(r.Index)):
				visible = append(visible, r)
			case repeat == EndAtRepeat:
				return visible, fmt.Errorf("%s ends at %q, which is a repeat", m.variable, entry)
			case repeat == VoidAtRepeat:
				return nil, fmt.Errorf("%s repeats %q, which hides every device", m.variable, entry)
			}
		}
	}
	return visible, nil
}

// IndexMask is the rule of a runtime that reads one list of indices.
func IndexMask(v device.Vendor) func([]Reading, LookupEnv) ([]Reading, error) {
	return func(all []Reading, env LookupEnv) ([]Reading, error) {
		m, ok := FindMask(env, device.MaskVariables(v)...)
		if !ok {
			return all, nil
		}
		return m.Apply(func(entry string) []Reading {
			index, ok := Number(entry)
			if !ok {
				return nil
			}
			return Filter(all, HasIndex(index))
		}, EndAtRepeat)
	}
}

// HasIndex returns a test for the device with an index.
func HasIndex(index int) func(Reading) bool {
	return func(r Reading) bool { return r.Index == index }
}

// Filter returns the readings that keep accepts.
func Filter(all []Reading, keep func(Reading) bool) []Reading {
	var kept []Reading
	for _, r := range all {
		if keep(r) {
			kept = append(kept, r)
		}
	}
	return kept
}
