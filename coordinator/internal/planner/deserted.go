package planner

import (
	"cmp"
	"time"

	"github.com/rankcoord/rankcoord/api"
)

// desertedAfter is how long all of a job's launchers must be silent before it gives way to another.
const desertedAfter = 10 * time.Minute

// deserted fails a launchers' job that has none left, since nobody else will end it.
func (j *jobStep) deserted() bool {
	if !j.job.Launched {
		return false
	}
	nodes := j.selected()
	certain := len(nodes) > 0
	for _, n := range nodes {
		if n.standing != gone && n.standing != silent {
			j.silentSince, j.head.Deserted = time.Time{}, false
			return false
		}
		// A launcher with no ranks has no worker to harm, so any refusal will do.
		_, seated := j.current.NodeRank(n.ID)
		certain = certain && (n.standing == gone || j.current != nil && !seated && n.sighting.Reach == Refuses)
	}
	j.silentSince = cmp.Or(j.silentSince, j.now)
	j.head.Deserted = !j.until(j.silentSince.Add(desertedAfter))
	// Silence may be the coordinator's own trouble, which must stop no worker.
	over := j.head.Deserted && (j.current == nil || j.machineAnswers() || !j.until(j.silentSince.Add(forgetAfter)))
	if certain || over {
		j.finish(api.Failed, "all of its launchers are gone")
	}
	return certain || over
}

// machineAnswers reports whether another agent on one of the job's machines is in touch.
func (j *jobStep) machineAnswers() bool {
	for _, n := range j.nodes {
		if n.standing != present {
			continue
		}
		for position := range n.offer.Devices {
			if claim := j.allClaims().Of(n.offer, position); claim != nil && claim.UID == j.job.UID {
				return true
			}
		}
	}
	return false
}
