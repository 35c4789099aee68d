package coordinator

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/rankcoord/rankcoord/api"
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
	for rest := time.Duration(0); await.Sleep(ctx, rest); {
		changed, began := s.mirror.Changed(), time.Now()
		s.mirror.Read(func(state *model.State) {
			for name, job := range state.Jobs {
				if head := state.Heads[name]; head != nil {
					s.tellOfMisfits(state, new(job.Describe(head)))
				}
			}
		})
		rest = min(50*time.Since(began), time.Second) // a message can wait, while a storm of arrivals needs the cores
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return nil
}

func (s *Server) tellOfMisfits(state *model.State, job *api.Job) {
	plan := state.Plan(job.UID)
	for id, n := range state.Nodes {
		if _, seated := plan.NodeRank(id); seated || len(n.Shares) > 0 {
			continue
		}
		if offer := state.Offer(n); offer != nil && offer.Launcher != nil && offer.Launcher.UID == job.UID && !offer.Launcher.Fits(job) {
			s.turnedAway(offer.Name, "it runs another command: "+offer.Launcher.Command.Line)
		}
	}
}
