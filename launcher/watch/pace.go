package watch

import (
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/internal/model"
)

// paceWindow is the shortest window. Each ends when the worker next advances, so one long pause falls in one window.
const paceWindow = 6 * time.Second

// pace estimates, from samples at random times, how much of its time a worker does not wait for others.
type pace struct {
	began            time.Time
	samples, waiting int
	// shares has the result of each recent window.
	shares []float64
	sends  bool
}

func (p *pace) add(now time.Time, s *sample, advanced bool) {
	if p.began.IsZero() {
		p.began = now
	}
	p.sends = p.sends || s.sending()
	if p.samples++; s.waiting() {
		p.waiting++
	}
	if advanced && now.Sub(p.began) >= paceWindow {
		p.shares = append(p.shares, 1-float64(p.waiting)/float64(p.samples))
		p.shares = p.shares[max(0, len(p.shares)-model.PaceWindows):]
		p.began, p.samples, p.waiting = now, 0, 0
	}
}

// report leaves out the highest and the lowest window, and with them a single save or evaluation.
func (p *pace) report() model.Pace {
	report := model.Pace{Sends: p.sends}
	if len(p.shares) > 2 {
		report.Windows = len(p.shares)
		for _, share := range slices.Sorted(slices.Values(p.shares))[1 : len(p.shares)-1] {
			report.Working += share / float64(len(p.shares)-2)
		}
	}
	return report
}
