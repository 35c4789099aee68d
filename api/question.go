package api

import (
	"context"
	"encoding/json"
	"net/http"
)

// MaxAnswerBytes bounds the Body of an Answer.
const MaxAnswerBytes = MaxBodyBytes - 4<<10

// Question is what a coordinator wants to know from a job's supervisors. It
// only ever reads, so whoever may read from a coordinator may cause one.
type Question struct {
	ID string `json:"id"`
	// Asker is the name of the coordinator that waits for the answers.
	Asker string `json:"asker"`
	// UID is the job's. Node, if set, is the only node that is asked.
	UID  string `json:"uid"`
	Node string `json:"node,omitempty"`
	// Topic decides what Args and the answers' bodies are.
	Topic string          `json:"topic"`
	Args  json.RawMessage `json:"args,omitempty"`
	// Within is for how long the asker waits.
	Within Duration `json:"within"`
}

// Answer is what one node's supervisor says on a topic. Without an ID and an
// Asker it answers no question, and is meant for the leader.
type Answer struct {
	ID    string `json:"id,omitempty"`
	Asker string `json:"asker,omitempty"`
	// Via names the coordinator that has passed the answer on, which happens only once.
	Via   string `json:"via,omitempty"`
	Topic string `json:"topic"`
	// Node is filled in by the agent.
	Node string `json:"node"`
	// Error says why there is no Body.
	Body  json.RawMessage `json:"body,omitempty"`
	Error string          `json:"error,omitempty"`
}

// Answer hands a supervisor's answer to any coordinator, which passes it on to the one that it is meant for.
func (c *Client) Answer(ctx context.Context, job JobRef, answer Answer) error {
	r := job.request(http.MethodPost, "/answers")
	r.body = answer
	return c.do(ctx, r, nil)
}
