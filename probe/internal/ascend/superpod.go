package ascend

import (
	"context"
	"regexp"
	"strconv"
	"time"

	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

// podPlaces remembers where the chips are in their SuperPoD, as each takes a run of npu-smi.
type podPlaces struct {
	known map[chipKey]podPlace
	none  bool // the machine is in no SuperPoD
}

type podPlace struct{ pod, device string }

var (
	podID = regexp.MustCompile(`(?i)Super Pod ID\s*:\s*(\d{1,10})\b`)
	sdid  = regexp.MustCompile(`(?i)SDID\s*:\s*(\d{1,10})\b`)
)

// fill gives the chips their places. Those that it has no time for wait for the next reading.
func (p *podPlaces) fill(ctx context.Context, smi driver.Tool, chips []listedChip) {
	const unset = "4294967295"
	ctx, cancel := halfOfTheTime(ctx)
	defer cancel()
	if p.known == nil {
		p.known = map[chipKey]podPlace{}
	}
	for i := range chips {
		c := &chips[i]
		if _, known := p.known[c.key]; !known && !p.none {
			out, _ := smi.Run(ctx, "info", "-t", "spod-info", "-i", strconv.Itoa(c.key.card), "-c", strconv.Itoa(c.key.chip))
			if pod, device := podID.FindStringSubmatch(out), sdid.FindStringSubmatch(out); pod != nil && device != nil && pod[1] != unset && device[1] != unset {
				p.known[c.key] = podPlace{pod[1], device[1]}
			}
			p.none = len(p.known) == 0 && ctx.Err() == nil
		}
		c.SuperPod, c.SuperDeviceID = p.known[c.key].pod, p.known[c.key].device
	}
}

// halfOfTheTime bounds a step that a reading can do without.
func halfOfTheTime(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithTimeout(ctx, time.Until(deadline)/2)
	}
	return context.WithCancel(ctx)
}
