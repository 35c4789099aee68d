package agent

import "github.com/rankcoord/rankcoord/internal/model"

// duties are what the inbox asks of the node that needs a fresh probe.
type duties struct {
	answers  map[string]int64 // to every open roll call that can be answered now
	called   bool             // one of which has not been answered yet
	ended    []string         // those of the jobs whose shares lack the end of their generation
	released []*model.Share
	clear    int64
}

func (d duties) any() bool { return d.called || len(d.released) > 0 || d.clear != 0 }

// duties reads the inbox. A node answers for a generation that has ended, and lets go of
// its devices, only once its workers are gone and their errors are on record. n.mu must be held.
func (n *Node) duties() duties {
	d := duties{clear: n.inbox.Clear}
	for uid, share := range n.inbox.Shares {
		switch {
		case (share.Ended || share.Released) && n.working(uid):
		case share.Released:
			d.released = append(d.released, share)
		case share.RollCall != 0:
			if d.answers == nil {
				d.answers = map[string]int64{}
			}
			d.answers[uid], d.called = share.RollCall, d.called || n.status.Answers[uid] != share.RollCall
			if h := n.Holdings[uid]; h != nil && h.Share.Ended && !share.Ended {
				d.ended = append(d.ended, uid)
			}
		}
	}
	const most = 32 // at once, to fit a transaction
	d.released = d.released[:min(len(d.released), most)]
	return d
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
