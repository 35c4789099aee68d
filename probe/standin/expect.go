package standin

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rankcoord/rankcoord/probe"
	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

// Aspect is one thing about a device, as a word.
type Aspect func(device.Device) any

// The aspects that tests look at most.
var (
	Index      Aspect = func(d device.Device) any { return fmt.Sprintf("%s:%d", d.Kind, d.Index) }
	Name       Aspect = func(d device.Device) any { return d.Name }
	UUID       Aspect = func(d device.Device) any { return d.UUID }
	Address    Aspect = func(d device.Device) any { return d.PCIAddress }
	Partition  Aspect = func(d device.Device) any { return d.Partition }
	Health     Aspect = func(d device.Device) any { return d.Health }
	Reason     Aspect = func(d device.Device) any { return d.Reason }
	Load       Aspect = func(d device.Device) any { return Known(d.LoadPercent) }
	Used       Aspect = func(d device.Device) any { return Known(d.MemoryUsedMiB) }
	Total      Aspect = func(d device.Device) any { return d.MemoryTotalMiB }
	Physical   Aspect = func(d device.Device) any { return Known(d.PhysicalID) }
	IP         Aspect = func(d device.Device) any { return d.IP }
	PIDs       Aspect = func(d device.Device) any { return d.PIDs }
	Capability Aspect = func(d device.Device) any { return fmt.Sprintf("%s/tf32=%t", d.ComputeCapability, d.TF32) }
	Domain     Aspect = func(d device.Device) any { return d.NVLinkDomain }
)

// Known returns a figure, or "?" for nil.
func Known[T any](figure *T) any {
	if figure == nil {
		return "?"
	}
	return *figure
}

// Show puts one aspect of all the devices on a line, with "-" for nothing.
func Show(r probe.Report, v Aspect) string {
	words := make([]string, len(r.Devices))
	for i, d := range r.Devices {
		if words[i] = fmt.Sprint(v(d)); words[i] == "" {
			words[i] = "-"
		}
	}
	return strings.Join(words, " ")
}

// Expect fails the test unless [Show] gives want.
func Expect(t *testing.T, r probe.Report, v Aspect, want string) {
	t.Helper()
	if got := Show(r, v); got != want {
		t.Errorf("\n  got %s\n want %s\nnotes %q", got, want, r.Notes)
	}
}

// Times repeats words.
func Times(n int, words string) string { return strings.TrimSpace(strings.Repeat(words+" ", n)) }

// HasNote reports whether any note contains part.
func HasNote(r probe.Report, part string) bool {
	return strings.Contains(strings.Join(r.Notes, "\n"), part)
}

// ExpectNote fails the test unless each part is in a note.
func ExpectNote(t *testing.T, r probe.Report, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !HasNote(r, part) {
			t.Errorf("no note says %q: %q", part, r.Notes)
		}
	}
}

// Equal fails the test if two values differ.
func Equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits for a condition, for up to a minute.
func Eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	deadline, tick := time.After(time.Minute), time.Tick(5*time.Millisecond)
	for !done() {
		select {
		case <-deadline:
			t.Fatalf("gave up waiting until %s", what)
		case <-tick:
		}
	}
}

// AwaitChange waits for a prober to announce a change.
func AwaitChange(t *testing.T, p *probe.Prober) {
	t.Helper()
	select {
	case <-p.Changed():
	case <-time.After(time.Minute):
		t.Fatal("the prober announced no change")
	}
}

// Ended reports whether a process has, even if nobody has reaped it yet.
func Ended(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err != nil || strings.Contains(string(stat), ") Z ")
}

// Counting returns the prefix followed by each number below n.
func Counting(prefix string, n int) string {
	words := make([]string, n)
	for i := range words {
		words[i] = fmt.Sprint(prefix, i)
	}
	return strings.Join(words, " ")
}

// FuzzDevices holds a parser to its promise: an error, or else some devices,
// each with an index of its own and no impossible figure.
func FuzzDevices(f *testing.F, parse func(string) ([]driver.Reading, error), seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
		f.Add(seed[:len(seed)/2])
	}
	f.Add("")
	f.Fuzz(func(t *testing.T, text string) {
		all, err := parse(text)
		if err != nil {
			return
		}
		if len(all) == 0 {
			t.Fatal("read as no devices")
		}
		for i, r := range all {
			if r.Index < 0 || i > 0 && r.Index <= all[i-1].Index || r.MemoryTotalMiB < 0 || r.PCIAddress != driver.PCIAddress(r.PCIAddress) {
				t.Fatalf("device %d is %+v", i, r)
			}
		}
	})
}
