package model

import "time"

// Reach is what came of a ping.
type Reach string

const (
	// Unasked means that no ping has finished.
	Unasked Reach = ""
	// Answers means that the target answered, directly or through a relay.
	Answers Reach = "answers"
	// Refuses means that the target's machine refuses connections to the port, or that
	// another endpoint answers there. The process is gone, unless a firewall rejects the port.
	Refuses Reach = "refuses"
	// Silent means that nothing came back by any route.
	Silent Reach = "silent"
)

// Sighting is what the leader's pings have shown of one node. It is never stored.
type Sighting struct {
	Reach Reach
	// At is when the latest finished ping began, so Reach rests on nothing older.
	// Since is when Reach last changed, or when the pings began.
	At, Since time.Time
	// Worked is whether the node has answered this leader at all since it registered.
	// Until it has, a firewall may be the cause of Refuses as well as of Silent.
	Worked bool
}
