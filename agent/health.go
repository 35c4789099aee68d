package agent

import (
	"slices"

	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

const (
	// settleAfter is how many readings in a row must agree before a device is
	// called busy or degraded, or free again. It doubles with each such change, so that a
	// load that comes and goes causes no stream of writes.
	settleAfter  = 3
	longestDelay = settleAfter << 5
	// forgiveAfter is how many unchanged readings bring that number back down.
	forgiveAfter = 30
)

// health is what the node says of each device, by identity. It follows the
// probe at once where a fault is concerned, and otherwise only once a change has settled.
type health map[string]*deviceHealth

type deviceHealth struct {
	health device.Health
	reason string
	// against and steady count the latest readings that differ from health, and that agree with it.
	against, steady int
	needed          int
}

// observe takes in a reading. A claimed device is never busy: its job is what uses it.
func (h health) observe(devices []device.Device, bootID string, claimed []string, anew bool) {
	for _, d := range devices {
		identity := d.Identity(bootID)
		v := h[identity]
		if v == nil {
			v = &deviceHealth{health: device.Free, needed: settleAfter}
			h[identity] = v
		}
		own := slices.Contains(claimed, identity)
		if own && d.Health == device.Busy {
			d.Health, d.Reason = device.Free, d.Warning
		}
		switch {
		case d.Health == v.health && (d.Health == device.Busy || d.Reason == v.reason):
			if v.against, v.steady = 0, v.steady+1; v.steady >= forgiveAfter {
				v.needed = settleAfter
			}
		case anew || own && d.Health != v.health || d.Health == device.Failed || v.health == device.Failed:
			*v = deviceHealth{health: d.Health, reason: d.Reason, needed: v.needed}
		case v.against+1 >= v.needed:
			*v = deviceHealth{health: d.Health, reason: d.Reason, needed: min(2*v.needed, longestDelay)}
		default:
			v.against, v.steady = v.against+1, 0
		}
	}
}

func (h health) unsettled() bool {
	for _, v := range h {
		if v.against > 0 {
			return true
		}
	}
	return false
}

func (h health) conditions(devices []device.Device, bootID string) (conditions []model.Condition) {
	for position, d := range devices {
		if v := h[d.Identity(bootID)]; v.health != device.Free || v.reason != "" {
			conditions = append(conditions, model.Condition{Device: position, Health: v.health, Reason: v.reason})
		}
	}
	return conditions
}
