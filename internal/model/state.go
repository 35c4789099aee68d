// Package model is the vocabulary that agents and coordinators share: the
// records in the store, and the state that they add up to. It does no I/O.
//
// The JSON of these types is the store's format.
package model

import "github.com/rankcoord/rankcoord/api"

// State is the whole store at one revision. The maps, and the Nodes and Runs in
// them, change as the store does; every record that they point to is immutable.
type State struct {
	Revision int64
	// Cluster is the id of the etcd cluster that the state was read from.
	Cluster uint64
	Leader  string
	// Coordinators maps each live coordinator's name to its gossip address.
	Coordinators map[string]string

	Offers map[string]*Offer // by hash
	Nodes  map[string]*Node  // by id
	Jobs   map[string]*Job   // by name
	Heads  map[string]*Head  // by name; a deleted job's lingers until the leader removes it
	Runs   map[string]*Run   // by uid
	Events []api.Event       // oldest first

	// Faults is by machine's name, and then by the instance of the agent that found them.
	Faults map[string]map[string]*Faults
}

// NewState returns the state of an empty store.
func NewState() *State {
	return &State{
		Coordinators: map[string]string{},
		Offers:       map[string]*Offer{},
		Nodes:        map[string]*Node{},
		Jobs:         map[string]*Job{},
		Heads:        map[string]*Head{},
		Runs:         map[string]*Run{},
		Faults:       map[string]map[string]*Faults{},
	}
}

// Node returns the node with an id, adding it if there is none.
func (s *State) Node(id string) *Node {
	node := s.Nodes[id]
	if node == nil {
		node = &Node{ID: id}
		s.Nodes[id] = node
	}
	return node
}

// Run returns the run of the job with a uid, adding it if there is none.
func (s *State) Run(uid string) *Run {
	run := s.Runs[uid]
	if run == nil {
		run = &Run{Done: map[int]struct{}{}, Fetched: map[string]Fetched{}}
		s.Runs[uid] = run
	}
	return run
}

// Plan returns the current plan of the job with a uid, or nil.
func (s *State) Plan(uid string) *Plan {
	if run := s.Runs[uid]; run != nil {
		return run.Plan
	}
	return nil
}

// FirstOfName reports whether a head's job is the first that has had its name.
func (s *State) FirstOfName(head *Head) bool {
	job := s.Jobs[head.Job]
	return job != nil && job.UID == head.UID && !job.Reused
}

// Offer returns a node's current offer, or nil if it has none.
func (s *State) Offer(node *Node) *Offer {
	if node == nil || node.Status == nil {
		return nil
	}
	return s.Offers[node.Status.Offer]
}

// Drained reports whether a node is out of service.
func (s *State) Drained(node *Node) bool {
	_, drained := s.Drain(node)
	return drained
}

// Drain returns the reason that was given for a node's drain, if it is drained. A drain is
// recorded under the node's name, and so holds for every launcher that is started there.
func (s *State) Drain(node *Node) (reason string, drained bool) {
	names := [...]string{node.ID, NodeName(node.ID), ""}
	if offer := s.Offer(node); offer != nil {
		names[2] = offer.Machine()
	}
	for _, name := range names {
		if record := s.Nodes[name]; record != nil && record.Drained {
			return record.DrainReason, true
		}
	}
	return "", false
}
