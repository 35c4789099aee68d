// Package ports finds free TCP ports, inside a range where a firewall asks for
// one, and holds them for processes that have yet to start.
package ports

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

// kernelTries is how often the kernel is asked for a port. One that it calls
// free can be taken before it is used, or be in use for UDP.
const kernelTries = 32

// Range is the ports from First to Last inclusive. The zero Range is any port.
type Range struct{ First, Last int }

// ParseRange reads "A-B", or "A" for one port. "" is the zero Range.
func ParseRange(s string) (Range, error) {
	if strings.TrimSpace(s) == "" {
		return Range{}, nil
	}
	a, b, found := strings.Cut(s, "-")
	if !found {
		b = a
	}
	first, errFirst := strconv.Atoi(strings.TrimSpace(a))
	last, errLast := strconv.Atoi(strings.TrimSpace(b))
	r := Range{first, last}
	if errFirst != nil || errLast != nil || !r.valid() {
		return Range{}, fmt.Errorf("%q is not a port range: write FIRST-LAST, in order and from 1 to 65535, such as 29500-29599", s)
	}
	return r, nil
}

// String returns the form that ParseRange reads.
func (r Range) String() string {
	if r == (Range{}) {
		return ""
	}
	return fmt.Sprintf("%d-%d", r.First, r.Last)
}

func (r Range) valid() bool { return 1 <= r.First && r.First <= r.Last && r.Last <= 65535 }

// search calls try with the ports of r until it does not fail with address-in-use.
// For the zero Range it passes 0, which leaves the choice to the kernel.
func (r Range) search(try func(candidate int) error) (err error) {
	if r == (Range{}) {
		for range kernelTries {
			if err = try(0); !InUse(err) {
				return err
			}
		}
		return fmt.Errorf("no free port after %d tries: %w", kernelTries, err)
	}
	if !r.valid() {
		return fmt.Errorf("%s is not a port range", r)
	}
	// In a random order, so that processes that start together spread out.
	for _, i := range rand.Perm(r.Last - r.First + 1) {
		if err = try(r.First + i); !InUse(err) {
			return err
		}
	}
	return fmt.Errorf("no free port in %s (%w): widen --port-range", r, err)
}
