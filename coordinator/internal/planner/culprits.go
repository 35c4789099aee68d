package planner

import (
	"fmt"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/model"
)

// A node can be bad in ways that no probe sees. All that shows is that its workers keep
// failing first, and a bug that strikes one rank looks the same. Moving the ranks tells
// the two apart: the node's failure stays behind, and the script's comes along.
//
// The job's head records each eviction, in the write that moves the ranks. The node's
// verdict copies it from there, and so keeps the node from other jobs too.

const (
	// strikes is how many failures in a row a node must cause to give way.
	strikes = 2
	// shortestTrial is the least time for which a successor's failure clears the node before it.
	shortestTrial = 10 * time.Minute
	// mostOnTrial keeps a failure that wanders from emptying the cluster.
	mostOnTrial = 4
	// blameLasts is for how long a node that is neither cleared nor undrained is held out.
	blameLasts = 24 * time.Hour
	// givingWay is the attempt that comes before those of reseat, which count from 0.
	givingWay = -1
)

// noteCulprit takes in a failure that no node's fault explains.
func (j *job) noteCulprit(o outcome) outcome {
	b, failure := &o.head.Blame, o.head.Failure
	seat := j.seatOf(failure.Rank)
	b.Evictions = slices.DeleteFunc(slices.Clone(b.Evictions), func(e model.Eviction) bool { return e.Cleared || j.now.After(e.Until) })
	if b.Node != seat.Node {
		*b = model.Blame{Node: seat.Node, Evictions: b.Evictions}
	}
	switch alike := j.run.Stop.Alike; {
	case failure.PeerLost:
		// The cause is elsewhere, and has not shown itself.
		b.InARow = 0
		return o
	case len(alike) > 0 && j.seatOf(alike[0]) != j.seatOf(alike[1]):
		b.InARow = 0
		return j.clearAlike(o)
	}
	if b.InARow++; b.InARow == 1 {
		b.Since = j.now.UTC()
	}
	followed := func(e model.Eviction) bool { return e.Successor == seat.Node }
	b.Followed = b.Followed || slices.ContainsFunc(b.Evictions, followed)
	return o.clear(followed, "the failure has followed its ranks to "+failure.Node)
}

// clearAlike clears the nodes whose failure has come again without them. It is for a failure that
// several nodes share, or that ends the job. Otherwise it may be that a second node is bad in the same way.
func (j *job) clearAlike(o outcome) outcome {
	symptom := model.SymptomOf(o.head.Failure.Exit)
	return o.clear(func(e model.Eviction) bool { return e.Symptom == symptom }, "the same failure has come without it")
}

func (o outcome) clear(innocent func(model.Eviction) bool, why string) outcome {
	evictions := slices.Clone(o.head.Blame.Evictions)
	for i, e := range evictions {
		if name := model.NodeName(e.Node); !e.Cleared && innocent(e) {
			evictions[i].Cleared = true
			o = o.record(api.EventJob, name, fmt.Sprintf("%s is cleared: %s, so it is the script's", name, why))
		}
	}
	o.head.Blame.Evictions = evictions
	return o
}

// culprit returns the node rank of the member that should give way, if the generation has ended and one should.
func (j *job) culprit(h *model.Head) (nodeRank int, found bool) {
	b := &h.Blame
	if !h.Ended || !j.workerFailed(h) || h.Failures == h.Restarts || b.InARow < strikes || b.Followed || len(b.Evictions) >= mostOnTrial {
		return 0, false
	}
	return j.plan.NodeRank(b.Node)
}

// giveWay returns seats in which another node has the culprit's ranks. It returns
// none if no node can: the job then goes on as it is, since the evidence is too slight to stop it.
func (j *job) giveWay(d *demand, o outcome) (seats []model.Seat, how string, err error) {
	at, found := j.culprit(&o.head)
	if !found {
		return nil, "", nil
	}
	all := slices.Clone(o.members)
	culprit := *all[at].node
	culprit.heldOut = true
	all[at].node, all[at].fate = &culprit, evicted
	leaving := all.nodeRanks(leavesAtEnd)
	switch seats, err = j.replace(d, slot{goal: toReplace, attempt: givingWay}, j.vacate(d, all, leaving)); {
	case searching(err):
		return nil, "", err
	case seats == nil:
		return nil, "", nil
	}
	return seats, fmt.Sprintf("%s has caused %d failures in a row and gives way; ranks given to %s",
		culprit.offer.Name, o.head.Blame.InARow, hostlist.Brief(names(pick(seats, leaving)))), nil
}

// blameAfter returns the head's Blame once the job has the given seats.
func (j *job) blameAfter(o outcome, seats []model.Seat) model.Blame {
	b := o.head.Blame
	at, found := j.culprit(&o.head)
	if !found || len(seats) != len(o.members) || slices.ContainsFunc(seats, func(s model.Seat) bool { return s.Node == b.Node }) {
		return b
	}
	// A failure that took an hour to come again may take as long on the next node.
	trial := max(shortestTrial, 3*j.now.Sub(b.Since))
	return model.Blame{Evictions: append(slices.Clip(b.Evictions), model.Eviction{
		Node: b.Node, Successor: seats[at].Node, Symptom: model.SymptomOf(o.head.Failure.Exit), At: j.now.UTC(), Until: j.now.UTC().Add(trial),
		Reason: fmt.Sprintf("its workers caused %d failures of job %s in a row; the last: %s", b.InARow, j.Spec.Name, brief(o.head.Failure.String())),
	})}
}

// latestEvictions has each node's latest eviction that some head still records, by the node's id.
func latestEvictions(state *model.State) map[string]*model.Eviction {
	latest := map[string]*model.Eviction{}
	for _, head := range state.Heads {
		for i, e := range head.Blame.Evictions {
			if known := latest[e.Node]; known == nil || e.At.After(known.At) {
				latest[e.Node] = &head.Blame.Evictions[i]
			}
		}
	}
	return latest
}

// blameOf returns a node's Verdict.Blamed and BlamedAt, given its latest eviction, which may be nil.
func (c *cluster) blameOf(n *node, e *model.Eviction) (why string, at time.Time) {
	if e == nil && n.Verdict.BlamedAt.IsZero() {
		return "", time.Time{}
	}
	v := forgiven(n)
	why, at = v.Blamed, v.BlamedAt
	if e != nil && e.At.After(at) {
		why, at = e.Reason, e.At
	}
	switch {
	case c.now.Sub(at) >= blameLasts:
		return "", time.Time{}
	case e != nil && e.Cleared && e.At.Equal(at):
		return "", at
	}
	return why, at
}
