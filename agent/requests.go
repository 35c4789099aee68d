package agent

import "github.com/rankcoord/rankcoord/internal/model"

// requests are the items of the inbox that the node must probe its devices to answer.
type requests struct {
	answers  map[string]int64 // to every open roll call that can be answered now
	called   bool             // one of which has not been answered yet
	ended    []string         // those of the jobs whose shares lack the end of their generation
	released []*model.Share
	clear    int64
}

func (r requests) any() bool { return r.called || len(r.released) > 0 || r.clear != 0 }

// requests reads the inbox. A node answers for a generation that has ended, and lets go of
// its devices, only once its workers are gone and their errors are on record. n.mu must be held.
func (n *Node) requests() requests {
	asked := requests{clear: n.inbox.Clear}
	for uid, share := range n.inbox.Shares {
		switch {
		case share.Released && n.working(uid):
		case share.Released:
			asked.released = append(asked.released, share)
		case n.mayAnswer(share) && !n.owesCheck(share):
			if asked.answers == nil {
				asked.answers = map[string]int64{}
			}
			asked.answers[uid], asked.called = share.RollCall, asked.called || n.status.Answers[uid] != share.RollCall
			if h := n.Holdings[uid]; h != nil && h.Share.Ended && !share.Ended {
				asked.ended = append(asked.ended, uid)
			}
		}
	}
	const most = 32 // at once, to fit a transaction
	asked.released = asked.released[:min(len(asked.released), most)]
	return asked
}

// ahead lists the jobs whose shares are older than what the node has known. n.mu must be held.
func (n *Node) ahead() (generations map[string]int64) {
	for uid, share := range n.inbox.Shares {
		if latest := n.latest(uid); latest > share.Generation && !share.Released {
			if generations == nil {
				generations = map[string]int64{}
			}
			generations[uid] = latest
		}
	}
	return generations
}
