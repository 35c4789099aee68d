package agent

import (
	"time"

	"github.com/rankcoord/rankcoord/api"
)

const (
	// A supervisor that is alive connects again at once after a broken connection,
	// and within about a second of its agent's return.
	reconnectAllowance = time.Second
	restartAllowance   = 5 * time.Second

	// wholeNode is the local rank of a supervisor that runs all of the node's workers.
	wholeNode = -1
	// statusKilled is the exit status of a process that SIGKILL has ended.
	statusKilled = 128 + 9
)

// supervisor is what the node knows of a supervisor that may have live workers.
// While it has one of a job, the node neither answers for the end of that job's
// generation nor lets go of its devices. It outlasts a restart of the agent.
type supervisor struct {
	UID        string `json:"uid"`
	Generation int64  `json:"generation"`
	LocalRank  int    `json:"local_rank"`
	// Ranks lists its workers that have not ended.
	Ranks []int `json:"ranks,omitempty"`
	// Unkillable is as in its report.
	Unkillable string `json:"unkillable,omitempty"`
}

// working reports whether a job may have live workers here, or reports that the store lacks. n.mu must be held.
func (n *Node) working(uid string) bool {
	for _, s := range n.Supervisors {
		if s.UID == uid {
			return true
		}
	}
	return n.undelivered(uid)
}

// rival returns an error if a supervisor other than id has workers in the place
// that wanted is for. One that is stopping them, or has just died, is waited for.
// n.mu must be held.
func (n *Node) rival(id string, wanted *supervisor) error {
	for otherID, other := range n.Supervisors {
		overlaps := other.LocalRank == wanted.LocalRank || other.LocalRank == wholeNode || wanted.LocalRank == wholeNode
		switch {
		case otherID == id || other.UID != wanted.UID || !overlaps:
		case other.Generation == wanted.Generation && n.streams[otherID] > 0:
			return api.Errorf(api.CodeConflict, "another `coordctl work` or `coordctl env` is running rank %d here: stop it first", wanted.Ranks[0])
		default:
			return api.Errorf(api.CodeWaiting, "the workers that another supervisor started in generation %d are not gone yet", other.Generation)
		}
	}
	return nil
}

// attach counts a supervisor as connected until detach is called.
//
// Its ID is random and shown to nobody, so one that is on record needs no token.
// That keeps a change of the secret from failing the job.
func (n *Node) attach(s *api.Supervisor) (detach func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	id := s.ID
	if known := n.Supervisors[id]; known != nil && known.UID == s.Job.UID {
		s.ReadOnly = false
	}
	n.streams[id]++
	if !s.ReadOnly && !n.supervised {
		n.supervised = true
		n.rereadInbox()
		n.wakeReporter()
	}
	return func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		if n.streams[id]--; n.streams[id] == 0 {
			delete(n.streams, id)
			n.expect(id, reconnectAllowance)
		}
	}
}

// expect gives a supervisor some time to connect. If it does not, it has died,
// and its keeper has killed its workers: the job must hear of that.
//
// A launcher's supervisor is in its agent's own process, and the node is lost with it.
func (n *Node) expect(id string, within time.Duration) {
	if n.Supervisors[id] == nil || n.cfg.StoreID != "" {
		return
	}
	time.AfterFunc(within, func() {
		n.mu.Lock()
		s := n.Supervisors[id]
		if s == nil || n.streams[id] > 0 || n.ctx.Err() != nil {
			n.mu.Unlock()
			return
		}
		delete(n.Supervisors, id)
		if h := n.Holdings[s.UID]; h != nil && !h.Share.Ended && len(s.Ranks) > 0 {
			n.log.Warn("a supervisor has died, and its workers with it", "job", h.Share.Job, "generation", s.Generation, "ranks", s.Ranks)
			n.keepExit(h, api.Exit{
				Generation: s.Generation, Rank: s.Ranks[0], Status: statusKilled, Signal: "SIGKILL", Time: time.Now().Add(-within).UTC(),
				Output: "its supervisor, `coordctl work` or `coordctl env`, was killed or lost its agent",
			})
		}
		n.remember()
		n.mu.Unlock()
		n.changed.Notify()
		n.wakeReporter()
	})
}
