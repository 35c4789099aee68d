package api

import (
	"time"
)

// Event is one entry in the history of what changed, and why.
type Event struct {
	// Sequence rises from one event to the next.
	Sequence   int64     `json:"sequence"`
	Time       time.Time `json:"time"`
	Type       EventType `json:"type"`
	Job        string    `json:"job,omitempty"`
	UID        string    `json:"uid,omitempty"`
	Generation int64     `json:"generation,omitempty"`
	// Nodes is the hostlist of the nodes concerned.
	Nodes   string `json:"nodes,omitempty"`
	Message string `json:"message"`
	// Timing is on a generation's event, and is filled in as the generation starts.
	Timing Timing `json:"timing,omitzero"`
}

// EventType says what an Event is about. Later versions may add more.
type EventType string

// The types of event.
const (
	EventGeneration EventType = "generation" // a new plan was published
	EventRollCall   EventType = "roll_call"  // a fault opened a roll call
	EventJob        EventType = "job"        // a job appeared, changed state or was deleted
	EventNode       EventType = "node"       // nodes changed state
	EventStall      EventType = "stall"      // no rank advances, or the ranks advance again
	EventSlow       EventType = "slow"       // ranks hold the others up, or keep up again
)
