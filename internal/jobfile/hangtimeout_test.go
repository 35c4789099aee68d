package jobfile

import (
	"testing"

	"github.com/rankcoord/rankcoord/api"
)

func TestParseHangTimeout(t *testing.T) {
	for text, want := range map[string]api.HangTimeout{"": "", "Auto": "auto", "600": "10m0s", "10m0s": "10m0s"} {
		if got, err := ParseHangTimeout(text); got != want || err != nil {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
	for _, text := range []string{"0", "1s", "-5m", "soon"} {
		if got, err := ParseHangTimeout(text); err == nil {
			t.Errorf("%q was read as %q", text, got)
		}
	}
}
