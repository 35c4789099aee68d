package coordinator

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/rankcoord/rankcoord/internal/await"
	"github.com/rankcoord/rankcoord/internal/model"
)

// mostRefusals bounds what strangers can make a coordinator log and remember.
const mostRefusals = 100

// refusals are the launchers that have been turned away, each with a reason.
type refusals struct {
	mu   sync.Mutex
	told map[[2]string]bool
}

// turnedAway tells of a launcher that cannot join, once. Whoever watches the
// host would otherwise see only a job that waits for it.
func (s *Server) turnedAway(from, why string) {
	if host, _, err := net.SplitHostPort(from); err == nil {
		from = host
	}
	r, key := &s.refusals, [2]string{from, why}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !s.cfg.Ephemeral || r.told[key] || len(r.told) == mostRefusals {
		return
	}
	if r.told == nil {
		r.told = map[[2]string]bool{}
	}
	r.told[key] = true
	s.cfg.Logger.Warn("turned a caller away", "from", from, "cause", why)
}

// watchCommands tells of the launchers that register with another command than their job's, and so leave again.
func (s *Server) watchCommands(ctx context.Context) error {
	for changed := s.mirror.Changed(); await.Sleep(ctx, time.Second); changed = s.mirror.Changed() {
		s.mirror.Read(func(state *model.State) {
			for id, n := range state.Nodes {
				offer := state.Offer(n)
				if offer == nil || offer.Launcher == nil || !n.Status.Left || len(n.Shares) > 0 {
					continue
				}
				l := offer.Launcher
				job, head := state.Jobs[l.Job], state.Heads[l.Job]
				if _, seated := state.Plan(l.UID).NodeRank(id); !seated && job != nil && head != nil && !l.Fits(new(job.Describe(head))) {
					s.turnedAway(offer.Name, "it runs another command: "+l.Command.Line)
				}
			}
		})
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return nil
}
