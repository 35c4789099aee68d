package embedetcd

import (
	"errors"
	"strings"
	"testing"
)

func TestDecide(t *testing.T) {
	peers := []string{"a:1", "b:1", "c:1"}
	var (
		down     = report{err: errors.New("refused")}
		empty    = report{status: status{Peers: peers}}
		founder  = report{status: status{Peers: peers, Founding: "token"}}
		follower = report{status: status{Peers: peers, HasData: true}}
		leader   = report{status: status{Peers: peers, HasData: true, Leads: []uint64{1, 2, 3}}}
		confused = report{status: status{Peers: peers[:2], Founding: "token"}}
	)
	// The member that decides is b.
	for name, tc := range map[string]struct {
		a, c report
		want decision
	}{
		"alone":                         {down, down, decision{reason: "2 of 3 members: a:1 does not answer (refused), c:1 does"}},
		"first of an empty majority":    {down, empty, decision{action: found}},
		"second of an empty majority":   {empty, empty, decision{reason: "a:1 to found"}},
		"a peer is founding":            {down, founder, decision{action: cofound, token: "token"}},
		"a running cluster":             {follower, leader, decision{action: join, leader: "c:1"}},
		"a leader outranks a founder":   {founder, leader, decision{action: join, leader: "c:1"}},
		"data outranks a founder":       {founder, follower, decision{reason: "the existing cluster"}},
		"data outranks an empty quorum": {follower, empty, decision{reason: "restore a backup"}},
		"lists that differ":             {confused, down, decision{reason: "the same --peers"}},
	} {
		tc.a.peer, tc.c.peer = "a:1", "c:1"
		got := decide("b:1", peers, []report{tc.a, tc.c})
		if strings.Contains(got.reason, tc.want.reason) {
			got.reason = tc.want.reason
		}
		if got != tc.want {
			t.Errorf("%s: got %+v, want %+v", name, got, tc.want)
		}
	}
}
