package main

import (
	"testing"
	"time"
)

func TestParseMoment(t *testing.T) {
	now := time.Date(2025, 3, 2, 12, 0, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"10m": "2025-03-02 11:50:00", "90": "2025-03-02 11:58:30", "09:15": "2025-03-02 09:15:00", "23:00:05": "2025-03-01 23:00:05",
		"2025-02-01": "2025-02-01 00:00:00", "2025-02-01 08:00:01": "2025-02-01 08:00:01", "2025-02-01T08:00:00Z": "2025-02-01 09:00:00",
		"-5m": "", "soon": "", "": "",
	} {
		at, err := parseMoment(text, now)
		if got := at.In(now.Location()).Format(time.DateTime); (err != nil) != (want == "") || err == nil && got != want {
			t.Errorf("%q is %s (%v), want %q", text, got, err, want)
		}
	}
}
