package ports

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestParseRange(t *testing.T) {
	for in, want := range map[string]Range{"": {}, "1-65535": {1, 65535}, " 10 - 20 ": {10, 20}, "10": {10, 10}} {
		if got, err := ParseRange(in); got != want || err != nil {
			t.Errorf("ParseRange(%q) = %v, %v", in, got, err)
		}
	}
	for _, in := range []string{"20-10", "0-10", "0", "1-65536", "-5", "5-", "a-b", "1-2-3", "1:2"} {
		if got, err := ParseRange(in); err == nil {
			t.Errorf("ParseRange(%q) = %v", in, got)
		}
	}
}

func FuzzParseRange(f *testing.F) {
	f.Add("10-20")
	f.Fuzz(func(t *testing.T, in string) {
		if r, err := ParseRange(in); err == nil {
			if again, err := ParseRange(r.String()); again != r || err != nil {
				t.Errorf("%q reads as %v, and that as %v, %v", in, r, again, err)
			}
		}
	})
}

func TestSearchTriesEachPortOnce(t *testing.T) {
	var tried []int
	err := Range{10, 14}.search(func(port int) error {
		tried = append(tried, port)
		return fmt.Errorf("listen: %w", syscall.EADDRINUSE)
	})
	if slices.Sort(tried); !slices.Equal(tried, []int{10, 11, 12, 13, 14}) {
		t.Errorf("tried %v", tried)
	}
	if !InUse(err) || !strings.Contains(err.Error(), "no free port in 10-14") {
		t.Errorf("got %v", err)
	}
}

func TestTryStopsAtAnyOtherResult(t *testing.T) {
	other, calls := errors.New("other"), 0
	err := Try(Range{}, func(port int) error {
		if calls++; port == 0 || calls < 3 {
			return syscall.EADDRINUSE
		}
		return other
	})
	if !errors.Is(err, other) || calls != 3 {
		t.Errorf("got %v after %d calls", err, calls)
	}
}
