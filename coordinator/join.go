package coordinator

import (
	"context"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/httpserve"
	"github.com/rankcoord/rankcoord/internal/jobfile"
	"github.com/rankcoord/rankcoord/internal/model"
)

const (
	// firstLauncherDelay is how long the launcher that made a job has to register for it.
	firstLauncherDelay = 30 * time.Second
	knockTimeout       = 500 * time.Millisecond
)

// joinJob gives a launcher its job: the one that live launchers have made, or else a new one.
func (s *Server) joinJob(w http.ResponseWriter, r *http.Request) error {
	q := httpserve.ParseQuery(r, "uid", "wait")
	wait := q.Duration("wait")
	ref, spec, err := readSpec(w, r, q)
	if err != nil {
		return err
	}
	s.noteRoute(r)
	return s.createJob(w, r, ref, &model.Job{Spec: spec, Launched: true}, func(existing *model.Job) (bool, error) {
		if finished, err := s.finishedWith(w, r, wait, existing); finished || err != nil {
			return finished, err
		}
		if !existing.Launched {
			return false, api.Errorf(api.CodeConflict, "the name %s belongs to a submitted job: choose another --rdzv-id", ref.Name)
		}
		// torchrun's launchers need not agree on these, so the first one's hold.
		spec := spec
		spec.MaxRestarts, spec.LastCall = existing.Spec.MaxRestarts, existing.Spec.LastCall
		if differences := jobfile.Diff(existing.Spec, spec); len(differences) > 0 {
			s.turnedAway(r.RemoteAddr, "it disagrees with the job, whose "+strings.Join(differences, "; "))
			return false, api.Errorf(api.CodeConflict, "the other launchers of job %s disagree with this one: their %s", ref.Name, strings.Join(differences, "; "))
		}
		return false, nil
	})
}

// noteRoute has a hosted coordinator advertise the address at which another machine has just reached it.
func (s *Server) noteRoute(r *http.Request) {
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	chosen := s.cfg.Advertise != "" && !s.gossip.Addr().Addr().IsLoopback()
	if ok && s.cfg.Ephemeral && !chosen && local.IP.IsGlobalUnicast() {
		s.gossip.Advertise(local.AddrPort().Addr().Unmap())
	}
}

// finishedWith reports whether a job is over, or about to be for want of launchers.
// Launchers that were killed a moment ago still hold their leases; if none of
// them takes a connection, the leader is given the time to find that out too.
func (s *Server) finishedWith(w http.ResponseWriter, r *http.Request, wait time.Duration, job *model.Job) (finished bool, err error) {
	look := func(state *model.State) bool {
		now, head := state.Jobs[job.Spec.Name], state.Heads[job.Spec.Name]
		finished = now == nil || now.UID != job.UID || head != nil && head.UID == job.UID && (head.State.Over() || head.Deserted)
		return finished
	}
	s.mirror.Read(func(state *model.State) { look(state) })
	if finished || !job.Launched {
		return finished, nil
	}
	// The first nearly always listens, so that a join costs the same in a job of any size.
	switch first := s.launcherAddresses(job, 1); {
	case len(first) == 0:
		return time.Since(job.Created) > firstLauncherDelay, nil
	case anyListens(r.Context(), first), anyListens(r.Context(), s.launcherAddresses(job, api.MaxNodes)):
		return false, nil
	}
	err = s.longPoll(w, r, min(wait, s.cfg.FailureTimeout+leaderDelay), s.changesOf(job.Spec.Name), look)
	return finished, err
}

// launcherAddresses returns the gossip addresses of a job's launchers, up to a number.
func (s *Server) launcherAddresses(job *model.Job, most int) (addresses []string) {
	s.mirror.Read(func(state *model.State) {
		for _, n := range state.Nodes {
			if offer := state.Offer(n); offer != nil && offer.Launcher != nil && offer.Launcher.UID == job.UID {
				if addresses = append(addresses, offer.Gossip); len(addresses) == most {
					return
				}
			}
		}
	})
	return addresses
}

// anyListens is false only if every address refuses at once.
func anyListens(ctx context.Context, addresses []string) bool {
	ctx, cancel := context.WithTimeout(ctx, knockTimeout)
	defer cancel()
	for _, address := range addresses {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err == nil {
			_ = conn.Close()
		}
		if err == nil || ctx.Err() != nil {
			return true
		}
	}
	return false
}

// AwaitLaunchers returns once no launcher is registered and alive, or when ctx ends.
func (s *Server) AwaitLaunchers(ctx context.Context) {
	s.until(ctx, s.mirror.Changed, func(state *model.State) bool {
		for _, n := range state.Nodes {
			if offer := state.Offer(n); offer != nil && offer.Launcher != nil && !n.Status.Left && n.Verdict.State != api.Lost {
				return false
			}
		}
		return true
	})
}
