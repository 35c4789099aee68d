package planner

import (
	"slices"

	"github.com/rankcoord/rankcoord/internal/hostlist"
)

// A Slurm step has the nodes that it began with, and starts no launcher again. Once all
// of those have come, to wait for another would only keep the allocation from being requeued.

// stepHasArrived reports whether the job's launchers are those of one Slurm step, and all have registered.
func (j *job) stepHasArrived() bool {
	if !j.Launched {
		return false
	}
	fewest, _ := j.Spec.Size()
	arrived, expected := 0, 0
	for _, n := range j.launchers[j.UID] {
		// A step that is too small for the job is one of several, and more may come.
		if n.offer.Launcher.StepNodes < fewest {
			return false
		}
		arrived, expected = arrived+1, max(expected, n.offer.Launcher.StepNodes)
	}
	return arrived > 0 && arrived >= expected
}

// stepIsSpent reports whether a job that no node can take over in has nothing to wait for.
func (j *job) stepIsSpent(o outcome) bool {
	// Workers on a node that is merely unwell may yet finish.
	lost := func(m member) bool { return m.fate == faulted && (o.head.Ended || m.liveness.away()) }
	mayReturn := func(n *node) bool { return n.liveness != present && !n.liveness.away() }
	return o.head.StepArrived && slices.ContainsFunc(o.members, lost) && !slices.ContainsFunc(j.outsiders(j.plan), mayReturn)
}

// unfitLaunchers is the hostlist of the launchers that have come but are not ready, so that no wait calls them missing.
func (j *job) unfitLaunchers(candidates []candidate) string {
	if !j.Launched {
		return ""
	}
	return hostlist.Compress(candidateNames(slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool { return c.unfit == reason{} })))
}
