package coordinator

import (
	"slices"

	"github.com/rankcoord/rankcoord/coordinator/internal/embedetcd"
)

// replica is a member of a hosted store, as its leader judges it.
type replica struct {
	embedetcd.Member
	// ready is set for a learner that could vote, and out for a member that must go.
	ready, out bool
	// working is set if its launcher has ranks.
	working bool
}

// regrouping is the next step toward a store that has one voter or three.
type regrouping struct {
	remove  *replica
	promote []replica
	invite  int
}

// regroup decides for the leader, given how many more launchers could take a copy, and how many of those are spares.
//
// It never settles for two voters, since the loss of either would end the store. So
// learners get their votes together, and with no third launcher the leader goes on alone.
// A spare takes a working node's place, by way of a fourth vote: the job then
// survives as many losses at once as it has spares for.
func regroup(replicas []replica, candidates, spares int) regrouping {
	where := func(keep func(replica) bool) []replica {
		return slices.DeleteFunc(slices.Clone(replicas), func(r replica) bool { return r.Self || !keep(r) })
	}
	others, out := where(func(replica) bool { return true }), where(func(r replica) bool { return r.out })
	learners, working := where(func(r replica) bool { return r.Learner }), where(func(r replica) bool { return r.working })
	switch missing := embedetcd.GroupSize - len(replicas); {
	case len(out) > 0:
		return regrouping{remove: &out[0]}
	case candidates < missing && len(others) > 0:
		return regrouping{remove: &others[0]}
	case candidates < missing:
		return regrouping{}
	case missing > 0:
		return regrouping{invite: missing}
	case slices.ContainsFunc(learners, func(r replica) bool { return !r.ready }):
		return regrouping{}
	case len(learners) > 0:
		return regrouping{promote: learners}
	case missing < 0:
		return regrouping{remove: &append(working, others...)[0]}
	case len(working) > 0 && spares > 0:
		return regrouping{invite: 1}
	}
	return regrouping{}
}
