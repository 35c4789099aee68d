package api

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"time"
)

// StreamProtocol is the value of the Upgrade header that opens a Stream.
const StreamProtocol = "rankcoord-supervisor"

// Supervisor is a process that runs a job's workers on its agent's node.
type Supervisor struct {
	// ID is the same on each of the supervisor's connections, and no other supervisor's.
	ID  string
	Job JobRef
	// LocalRank or WorkerID picks one worker. With neither, the supervisor runs all of the node's.
	LocalRank *int
	WorkerID  string
	// ReadOnly needs only the reader's role. The agent then records nothing that the supervisor reports.
	ReadOnly bool
}

// Report is what a supervisor tells its agent. Each is whole, and replaces the one before.
type Report struct {
	// Clock is the supervisor's own time, and rises from one report to the next.
	Clock time.Duration `json:"clock"`
	// Seen is the latest generation that it has been given. It is given only later ones.
	Seen int64 `json:"seen,omitempty"`
	// Running is the generation of which it may have live processes, or 0.
	Running int64 `json:"running,omitempty"`
	// Ranks lists the workers of that generation that have not ended.
	Ranks []int `json:"ranks,omitempty"`
	// Exits has the ends of the workers of the last generation that it started.
	Exits []Exit `json:"exits,omitempty"`
	// Paused asks for leave to resume the workers.
	Paused bool `json:"paused,omitempty"`
	// Unkillable is set while workers outlive SIGKILL, and says which.
	Unkillable string `json:"unkillable,omitempty"`
	// StopsWithin is how long its workers may take to go once they are told to.
	StopsWithin time.Duration `json:"stops_within,omitempty"`
	// Last says that it will start no further generation.
	Last bool `json:"last,omitempty"`
	// Answer comes in a report that has nothing else, and replaces none.
	Answer *Answer `json:"answer,omitempty"`
	// Lesson also comes by itself, from the supervisor that has rank 0.
	Lesson *Lesson `json:"lesson,omitempty"`
	// Start says how the running generation's start went, if the supervisor has its rank 0.
	Start Start `json:"start,omitzero"`
}

// Update is what an agent tells a supervisor, after each Report and whenever there is news.
type Update struct {
	// Ack is the Clock of the latest report that the agent has saved.
	Ack time.Duration `json:"ack"`
	// RunFor is for how long after Ack the workers' ranks are sure not to be given
	// away unannounced. They are paused if it runs out. 0 sets no limit.
	RunFor time.Duration `json:"run_for,omitempty"`
	// Pause says that the workers must not run, because others may have their ranks.
	Pause bool `json:"pause,omitempty"`
	// View is left out if it has not changed.
	View *View `json:"view,omitempty"`
	// Question comes in an update that has nothing else.
	Question *Question `json:"question,omitempty"`
}

// View is what an agent knows of a supervisor's job.
type View struct {
	// Node is the node's name, once it has registered.
	Node string `json:"node,omitempty"`
	// Job is the latest status that has reached the agent, if any has.
	Job *Job `json:"job,omitempty"`
	// Assignments has the workers that should be running. Any others should be stopped.
	Assignments []Assignment `json:"assignments,omitempty"`
	// Forecast is for a supervisor that has had no workers, once the job has a Lesson.
	Forecast *Forecast `json:"forecast,omitempty"`
	// Ended is set if there are none because the node's generation has ended and the job has not.
	Ended bool `json:"ended,omitempty"`
	// Undelivered is set while the store has yet to hear of some worker's end.
	Undelivered bool `json:"undelivered,omitempty"`
	// Unfit says why the node can have no ranks, if it cannot.
	Unfit string `json:"unfit,omitempty"`
	// Error says why there are none, where Job does not.
	Error *Error `json:"error,omitempty"`
	// Outage is set while the agent is out of touch with the store.
	Outage *Outage `json:"outage,omitempty"`
}

// Outage says why an agent is out of touch with the store.
type Outage struct {
	Cause string `json:"cause"`
	// Down is set if the coordinator is known not to be running, and is not merely silent.
	Down bool `json:"down,omitempty"`
}

// Stream is a supervisor's connection to its agent. If it closes while the
// supervisor has workers, and is not opened again, the agent reports them dead.
// One goroutine may send while another receives.
type Stream struct {
	io.Closer
	reports *json.Encoder
	updates *json.Decoder
}

// NewStream returns the supervisor's end of a connection that carries a JSON value on each line.
func NewStream(conn io.ReadWriteCloser) *Stream {
	return &Stream{Closer: conn, reports: json.NewEncoder(conn), updates: json.NewDecoder(conn)}
}

// Send sends a report. The agent says nothing before the first.
func (s *Stream) Send(report Report) error { return s.reports.Encode(report) }

// Receive waits for the next update.
func (s *Stream) Receive() (update Update, err error) {
	err = s.updates.Decode(&update)
	return update, err
}

// Supervise opens a Stream to an agent. ctx bounds only the opening.
func (c *Client) Supervise(ctx context.Context, s Supervisor) (*Stream, error) {
	r := s.Job.request(http.MethodPost, "/stream")
	if s.ReadOnly {
		r.method = http.MethodGet
	}
	r.query.Set("supervisor", s.ID)
	if s.WorkerID != "" {
		r.query.Set("worker", s.WorkerID)
	} else if s.LocalRank != nil {
		r.query.Set("local_rank", strconv.Itoa(*s.LocalRank))
	}
	ctx, cancel := context.WithTimeoutCause(ctx, answerTimeout, errNoAnswer)
	defer cancel()
	server := c.servers[0]
	req, err := c.newRequest(ctx, server, r, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Connection", "Upgrade")
	req.Header.Set("Upgrade", StreamProtocol)
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, explain(server.Host, err)
	}
	if conn, upgraded := resp.Body.(io.ReadWriteCloser); upgraded {
		return NewStream(conn), nil
	}
	defer resp.Body.Close()
	if err = refusal(server.Host, resp); CodeOf(err) == CodeNotFound {
		err = Errorf(CodeInvalid, "%s takes no supervisors: it is a coordinator, or an older coord-agent that needs upgrading%s", server.Host, c.versions(ctx, server))
	}
	return nil, err
}
