package agent

import (
	"testing"

	"github.com/rankcoord/rankcoord/probe/device"
)

func observe(h health, now device.Health, claimed []string, anew bool) device.Health {
	reading := []device.Device{{Info: device.Info{Kind: device.GPU, UUID: "GPU-0"}, Health: now}}
	h.observe(reading, "boot", claimed, anew)
	if conditions := h.conditions(reading, "boot"); len(conditions) > 0 {
		return conditions[0].Health
	}
	return device.Free
}

func TestOnlySettledChangesArePublished(t *testing.T) {
	h := health{}
	for i, step := range []struct{ reading, want device.Health }{
		{device.Busy, device.Free}, {device.Free, device.Free},
		{device.Busy, device.Free}, {device.Busy, device.Free}, {device.Busy, device.Busy},
		{device.Failed, device.Failed}, {device.Free, device.Free},
	} {
		if got := observe(h, step.reading, nil, false); got != step.want {
			t.Errorf("reading %d gives %s, want %s", i, got, step.want)
		}
	}
	if got := observe(h, device.Busy, nil, true); got != device.Busy {
		t.Errorf("a probe made anew gives %s", got)
	}
	own := device.Info{Kind: device.GPU, UUID: "GPU-0"}.Identity("boot")
	if got := observe(h, device.Busy, []string{own}, false); got != device.Free {
		t.Errorf("a claimed device is %s", got)
	}
}

func TestALoadThatComesAndGoesStopsCausingChanges(t *testing.T) {
	h, said, changes := health{}, device.Free, 0
	for i := range 1000 {
		if got := observe(h, []device.Health{device.Busy, device.Free}[i/10%2], nil, false); got != said {
			said, changes = got, changes+1
		}
	}
	if changes != 2 {
		t.Errorf("a hundred swings caused %d changes", changes)
	}
}

func TestAWarningIsPublishedOnceSettledEvenUnderAJobsOwnLoad(t *testing.T) {
	h := health{}
	reading := []device.Device{{Info: device.Info{UUID: "GPU-0"}, Health: device.Busy, Reason: "busy", Warning: "slow"}}
	for i := 1; i <= settleAfter; i++ {
		h.observe(reading, "boot", []string{"GPU-0"}, false)
		c := h.conditions(reading, "boot")
		if published := len(c) == 1 && c[0].Health == device.Free && c[0].Reason == "slow"; published != (i == settleAfter) {
			t.Errorf("reading %d gives %v", i, c)
		}
	}
}
