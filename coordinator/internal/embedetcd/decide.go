package embedetcd

import (
	"fmt"
	"slices"
	"strings"
)

// status is what a member tells its peers about itself.
type status struct {
	// Peers is the member's own list of peers, sorted.
	Peers []string `json:"peers"`
	// Founding is the token of the member's cluster, until that has had a quorum.
	Founding string `json:"founding,omitempty"`
	// HasData says that the member is in a cluster that has had a quorum.
	HasData bool `json:"has_data,omitempty"`
	// Leads is the IDs of the cluster's members, if this one is its leader.
	Leads []uint64 `json:"leads,omitempty"`
}

// report is a peer's status, or why it gave none.
type report struct {
	peer string
	status
	err error
}

type action int

const (
	wait    action = iota
	found          // start a cluster, with a new token
	cofound        // start the cluster that a peer is founding
	join           // ask a running cluster's leader for admission
)

// decision is what a member with no data does next.
type decision struct {
	action action
	token  string // for cofound
	leader string // for join
	reason string // for wait
}

// decide chooses for a member with no data, from the other peers' reports.
//
// Such a member cannot know whether it once had data. If it did, and took up
// its old ID again, it would have forgotten its votes and its log, which Raft
// does not survive. So it enters an existing cluster only as a new member, and
// founds one only when a majority says that it has nothing either.
func decide(self string, peers []string, reports []report) decision {
	if i := slices.IndexFunc(reports, func(r report) bool { return r.Leads != nil }); i >= 0 {
		return decision{action: join, leader: reports[i].peer}
	}
	if slices.ContainsFunc(reports, func(r report) bool { return r.HasData }) {
		return decision{reason: "the existing cluster to have a quorum without this member, " +
			"or else restore a backup on every member: " + describe(reports)}
	}
	empty := []string{self}
	for _, r := range reports {
		switch {
		case r.err != nil:
		case !slices.Equal(r.Peers, peers):
			return decision{reason: fmt.Sprintf("all members to have the same --peers, but %s lists %s and this one %s",
				r.peer, strings.Join(r.Peers, ","), strings.Join(peers, ","))}
		case r.Founding != "":
			return decision{action: cofound, token: r.Founding}
		default:
			empty = append(empty, r.peer)
		}
	}
	if quorum := len(peers)/2 + 1; len(empty) < quorum {
		return decision{reason: fmt.Sprintf("%d of %d members: %s", quorum, len(peers), describe(reports))}
	}
	if first := slices.Min(empty); first != self {
		return decision{reason: first + " to found the cluster"}
	}
	return decision{action: found}
}

// excludes reports whether a peer leads a cluster that the member id is not in.
func excludes(reports []report, id uint64) bool {
	return slices.ContainsFunc(reports, func(r report) bool { return r.Leads != nil && !slices.Contains(r.Leads, id) })
}

func describe(reports []report) string {
	states := make([]string, len(reports))
	for i, r := range reports {
		switch {
		case r.err != nil:
			states[i] = fmt.Sprintf("%s does not answer (%v)", r.peer, r.err)
		case r.HasData || r.Founding != "":
			states[i] = r.peer + " is up"
		default:
			states[i] = r.peer + " is up with no data"
		}
	}
	return strings.Join(states, ", ")
}
