package model

import "time"

// Blame is what a job has learnt of which nodes its workers' failures come from.
type Blame struct {
	// Node is the id of the node whose workers caused the latest failure, and InARow how many it has caused on end.
	Node   string `json:"node,omitempty"`
	InARow int    `json:"in_a_row,omitempty"`
	// Since is when the first of those was counted.
	Since time.Time `json:"since,omitzero"`
	// Followed is set if the failure came to the node with its ranks, and so is the script's.
	Followed bool `json:"followed,omitempty"`
	// Evictions has the job's recent ones, oldest first.
	Evictions []Eviction `json:"evictions,omitempty"`
}

// Eviction is a node's giving way to another, because of its workers' failures. The node is held out unless it is cleared.
type Eviction struct {
	// Node and Successor are ids.
	Node      string    `json:"node"`
	Successor string    `json:"successor"`
	Reason    string    `json:"reason"`
	Symptom   Symptom   `json:"symptom"`
	At        time.Time `json:"at"`
	// Until is for how long a failure on the successor is taken to be the same one.
	Until   time.Time `json:"until"`
	Cleared bool      `json:"cleared,omitempty"`
}
