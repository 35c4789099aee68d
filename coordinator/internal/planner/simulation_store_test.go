package planner_test

import (
	"maps"
	"time"

	"github.com/rankcoord/rankcoord/internal/model"
)

// store stands for etcd and a coordinator's mirror of it.
type store struct {
	*model.State
	leases map[string]lease // by node id
}

type lease struct {
	holder  *agent
	expires time.Time
}

func newStore() store {
	state := model.NewState()
	state.Cluster, state.Revision = 1, 1
	return store{State: state, leases: map[string]lease{}}
}

// write returns the revision of a new write.
func (s store) write() int64 {
	s.Revision++
	return s.Revision
}

// clone copies whatever can change. The records themselves never do.
func (s store) clone() store {
	state := *s.State
	state.Offers, state.Jobs, state.Heads = maps.Clone(s.Offers), maps.Clone(s.Jobs), maps.Clone(s.Heads)
	state.Events = s.Events[:len(s.Events):len(s.Events)]
	state.Nodes, state.Runs = map[string]*model.Node{}, map[string]*model.Run{}
	for id, node := range s.Nodes {
		state.Nodes[id] = new(*node)
		state.Nodes[id].Shares = maps.Clone(node.Shares)
	}
	for uid, run := range s.Runs {
		state.Runs[uid] = new(*run)
		state.Runs[uid].Done = maps.Clone(run.Done)
	}
	return store{State: &state, leases: maps.Clone(s.leases)}
}

// head returns the head of the job with a uid, or nil.
func (s store) head(uid string) *model.Head {
	for _, head := range s.Heads {
		if head.UID == uid {
			return head
		}
	}
	return nil
}

// live reports whether the job with a name and a uid exists and has yet to end.
func (s store) live(name, uid string) bool {
	job := s.Jobs[name]
	return job != nil && job.UID == uid && !job.Describe(s.Heads[name]).State.Over()
}

func (s store) endLease(id string) {
	delete(s.leases, id)
	s.Nodes[id].Alive = false
	s.write()
}

// tidy drops a node of which no record is left, as the mirror does.
func (s store) tidy(id string) {
	if node := s.Nodes[id]; node != nil && node.Status == nil && !node.Alive && !node.Drained && len(node.Shares) == 0 {
		delete(s.Nodes, id)
	}
}

func (s store) putHead(change model.JobChange) {
	s.Events = append(s.Events, change.Events...)
	if change.Head == nil {
		delete(s.Heads, change.Previous.Job)
		delete(s.Runs, change.Previous.UID)
		return
	}
	head := *change.Head
	head.Revision = s.write()
	s.Heads[head.Job] = &head
	if head.State.Over() || change.Plan != nil {
		delete(s.Runs, head.UID)
	}
	if change.Plan != nil {
		s.Run(head.UID).Plan = change.Plan
		s.Node(change.Orders.Node).Orders = change.Orders.Orders
	}
}

func (s store) putShare(change model.ShareChange) {
	node := s.Node(change.Node)
	if node.Shares == nil {
		node.Shares = map[string]*model.Share{}
	}
	if node.Shares[change.UID] = change.Share; change.Share == nil {
		delete(node.Shares, change.UID)
		s.tidy(change.Node)
	}
}

// untouched reports whether a node has written nothing since a removal was decided.
func (s store) untouched(removal model.Removal) bool {
	node := s.Nodes[removal.Node]
	return node == nil || node.StatusRevision == removal.StatusRevision
}

// writes lists the atomic parts of a decision in the order in which they reach
// the store. Each is held to the promises just before it does.
func (c *cluster) writes(changes model.Changes) (writes []func()) {
	add := func(write func()) { writes = append(writes, write) }
	for _, change := range changes.Jobs {
		add(func() { c.checkHead(change); c.putHead(change) })
	}
	for _, change := range changes.Shares {
		add(func() { c.checkShare(change); c.putShare(change) })
	}
	for _, change := range changes.Orders {
		add(func() { c.Node(change.Node).Orders = change.Orders })
	}
	for _, change := range changes.Verdicts {
		add(func() { c.Node(change.Node).Verdict = change.Verdict })
	}
	for _, event := range changes.Events {
		add(func() { c.Events = append(c.Events, event) })
	}
	for _, removal := range changes.Forget {
		add(func() {
			if c.untouched(removal) && !c.Node(removal.Node).Alive {
				delete(c.Nodes, removal.Node)
			}
		})
	}
	for _, removal := range changes.Offers {
		add(func() {
			if c.untouched(removal) {
				delete(c.Offers, removal.Offer)
			}
		})
	}
	for _, job := range changes.Expired {
		add(func() { delete(c.Jobs, job.Spec.Name) })
	}
	return writes
}
