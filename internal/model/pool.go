package model

// poolLimit bounds a pool, so that a node's gossip does not grow with its job.
const poolLimit = 32

// Pool is a node's pool: the nodes of its job with which it gossips. It is zero
// in a job of one node.
type Pool struct {
	// Index tells the pools of a large job apart.
	Index int `json:"index,omitempty"`
	Size  int `json:"size"`
	// Seed is the gossip address of the pool's next node. They form a ring, along which each learns of the rest.
	Seed string `json:"seed"`
}

// PoolOf returns the pool of the node with a node rank in a plan. A large job's
// pools take their nodes in turn. Node ranks follow the network, so a cut that
// takes a part of the job takes nearly the same part of every pool.
func (s *State) PoolOf(plan *Plan, nodeRank int) Pool {
	nodes := len(plan.Seats)
	if nodes == 1 {
		return Pool{}
	}
	pools := (nodes + poolLimit - 1) / poolLimit
	index, next := nodeRank%pools, nodeRank+pools
	if next >= nodes {
		next = index
	}
	return Pool{Index: index, Size: (nodes - index + pools - 1) / pools, Seed: s.Offers[plan.Seats[next].Offer].Gossip}
}

// Quorum returns how many of its pool a node must hear, itself included, to know
// that it is with more than half of its job. Those that have finished do not count.
//
// In a large job half of the nodes can hold one more than half of a pool, so
// one more is asked for. That errs towards a pause, which can be undone.
func (s *Share) Quorum(finished int) int {
	working := s.Pool.Size - finished
	if s.Pool.Size < s.Nodes {
		return min(working/2+2, working)
	}
	return working/2 + 1
}
