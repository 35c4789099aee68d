package api

import "testing"

func TestTimingInWords(t *testing.T) {
	for want, timing := range map[string]Timing{
		"": {},
		"1.250s, so far: noticing 0.250s, planning 1.000s":       {Noticing: 0.25, Planning: 1},
		"0.010s, cold: starting 0.010s":                          {Starting: 0.01},
		"0.110s, warm: starting 0.010s, first collective 0.100s": {Starting: 0.01, FirstCollective: 0.1, Warm: true},
	} {
		if got := timing.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
