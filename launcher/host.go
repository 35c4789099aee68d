package launcher

import (
	"fmt"
	"time"
)

// failoverLimit is how much longer a launcher waits where another can take the host's place.
const failoverLimit = 30 * time.Second

// host is what a launcher knows of its coordinator. One that launchers host
// cannot come back, so its loss ends the job's recovery. A standing one is waited for.
type host struct {
	// failed delivers the error of this launcher's own agent or coordinator, and fatal keeps it.
	failed <-chan error
	fatal  error
	// away is set during an outage, and lostAt is when that starts to count as the host's loss.
	away   bool
	lostAt time.Time
	// lost says why no further generation can start here, and down is set if that is certain.
	lost error
	down bool
}

// noteHost judges the coordinator by the agent's latest word, and tells of any change.
func (s *supervisor) noteHost() {
	if s.launch == nil {
		return
	}
	h, was, outage, address := &s.host, s.host, s.view.Outage, s.launch.Address
	// Until the node has registered, silence may be a firewall's, which the join timeout explains.
	h.away = outage != nil && (s.view.Node != "" || outage.Down)
	if !h.away || s.launch.Standing {
		h.lostAt = time.Time{}
	} else if !was.away {
		h.lostAt = time.Now().Add(s.launch.ReadTimeout)
		if s.launch.Shared != nil && s.launch.Shared() {
			h.lostAt = h.lostAt.Add(failoverLimit)
		}
	}

	h.lost, h.down = nil, false
	switch {
	case h.fatal != nil:
		h.lost, h.down = fmt.Errorf("lost the job's store at %s, so recovery has ended: %w", address, h.fatal), true
	case h.away && !s.launch.Standing && (outage.Down || due(h.lostAt)):
		h.lost, h.down = fmt.Errorf("lost the launcher that hosts the coordinator at %s, so recovery has ended (a job under --coordinator survives that, and one of three or more launchers survives one loss at a time): %s",
			address, outage.Cause), outage.Down
	}

	switch {
	case s.ending:
	case h.lost != nil && was.lost == nil && s.current.working() && !s.current.paused():
		s.Logger.Warn("the workers keep running", "cause", h.lost)
	case h.away && !was.away && s.launch.Standing:
		s.Logger.Warn("cannot reach the coordinator; workers keep running while it is tried again", "address", address, "cause", outage.Cause)
	case !h.away && h.lost == nil && (was.lost != nil || was.away && s.launch.Standing):
		s.Logger.Info("the coordinator answers again", "address", address)
	}
}
