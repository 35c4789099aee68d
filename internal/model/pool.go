package model

// poolLimit bounds a pool, so that a node's gossip does not grow with its job.
const poolLimit = 16

// Pool is the nodes of a job that gossip with one another.
type Pool struct {
	Size int `json:"size"`
	// Seed is the gossip address of another node in the pool.
	Seed string `json:"seed"`
}

// PoolOf returns the pool of the node with a node rank in a plan. A large job's
// pools take their nodes in turn, so that each is spread over the whole job.
func (s *State) PoolOf(plan *Plan, nodeRank int) Pool {
	nodes := len(plan.Seats)
	if nodes == 1 {
		return Pool{}
	}
	pools := (nodes + poolLimit - 1) / poolLimit
	first, next := nodeRank%pools, nodeRank+pools
	if next >= nodes {
		next = first
	}
	return Pool{Size: (nodes - first + pools - 1) / pools, Seed: s.Offers[plan.Seats[next].Offer].Gossip}
}
