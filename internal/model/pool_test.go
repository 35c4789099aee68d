package model

import (
	"fmt"
	"strconv"
	"testing"
)

// sharesOf returns the shares of a job whose nodes' gossip addresses are their node ranks.
func sharesOf(nodes int) (shares []Share) {
	state, plan := NewState(), &Plan{}
	for i := range nodes {
		state.Offers[fmt.Sprint(i)] = &Offer{Gossip: fmt.Sprint(i)}
		plan.Seats = append(plan.Seats, Seat{Offer: fmt.Sprint(i)})
	}
	for i := range nodes {
		shares = append(shares, Share{Outline: Outline{Nodes: nodes}, Pool: state.PoolOf(plan, i)})
	}
	return shares
}

func TestSeedsMakeEachPoolOneRing(t *testing.T) {
	for nodes := 2; nodes <= 200; nodes++ {
		shares := sharesOf(nodes)
		for start, share := range shares {
			at, steps := start, 0
			for ; steps == 0 || at != start; steps++ {
				if at, _ = strconv.Atoi(shares[at].Pool.Seed); shares[at].Pool.Index != share.Pool.Index || steps > poolLimit {
					t.Fatalf("of %d nodes, the seeds lead from %d out of its pool", nodes, start)
				}
			}
			if steps != share.Pool.Size || steps < min(nodes, poolLimit/2) {
				t.Fatalf("of %d nodes, %d has a ring of %d in a pool of %d", nodes, start, steps, share.Pool.Size)
			}
		}
	}
}

// Every run of node ranks is cut off in turn, wrapping round so as to cover what such a run leaves behind too.
func TestQuorumAgainstTheWholeJob(t *testing.T) {
	for nodes := 2; nodes <= 200; nodes++ {
		shares := sharesOf(nodes)
		for first := range nodes {
			inPool := map[int]int{}
			for length := 1; length <= nodes; length++ {
				inPool[shares[(first+length-1)%nodes].Pool.Index]++
				for index, heard := range inPool {
					runs, majority := heard >= shares[index].Quorum(0), 2*length > nodes
					if runs && !majority || !runs && majority && (nodes <= poolLimit || 100*length > 70*nodes) {
						t.Fatalf("with %d of %d nodes from %d, running is %v in pool %d", length, nodes, first, runs, index)
					}
				}
			}
		}
	}
}
