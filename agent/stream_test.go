package agent

import (
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

// client is the supervisor's end of a stream to a node that has no store.
type client struct {
	*api.Stream
	t       *testing.T
	clock   time.Duration
	updates chan api.Update
	view    api.View
}

func connect(t *testing.T, n *Node, s api.Supervisor) *client {
	ours, theirs := net.Pipe()
	s.Job = api.JobRef{Name: "j", UID: "u"}
	go n.ServeStream(t.Context(), s, theirs)
	c := &client{Stream: api.NewStream(ours), t: t, updates: make(chan api.Update, 100)}
	go func() {
		for update, err := c.Receive(); err == nil; update, err = c.Receive() {
			c.updates <- update
		}
	}()
	return c
}

// say sends a report, and returns the latest update.
func (c *client) say(report api.Report) (update api.Update) {
	c.clock++
	report.Clock = c.clock
	if err := c.Send(report); err != nil {
		c.t.Fatal(err)
	}
	for synctest.Wait(); len(c.updates) > 0; {
		if update = <-c.updates; update.View != nil {
			c.view = *update.View
		}
	}
	return update
}

func withNode(t *testing.T, test func(*testing.T, *Node)) {
	synctest.Test(t, func(t *testing.T) {
		n, _ := start(t, "", "boot")
		deliver(t, n, 1)
		test(t, n)
		t.Cleanup(func() { time.Sleep(time.Minute) }) // the clock is made up; this lets the node's timers run out
	})
}

func owed(n *Node) requests {
	n.mu.RLock()
	defer n.mu.RUnlock()
	return n.requests()
}

func TestANodeAnswersForAnEndOnceItsWorkersAreGone(t *testing.T) {
	for name, end := range map[string]func(*model.Share){
		"roll call": func(s *model.Share) { s.RollCall, s.Ended = 8, true },
		"release":   func(s *model.Share) { s.Released = true },
	} {
		t.Run(name, func(t *testing.T) {
			withNode(t, func(t *testing.T, n *Node) {
				c := connect(t, n, api.Supervisor{ID: "s"})
				if c.say(api.Report{}); len(c.view.Assignments) != 2 {
					t.Fatalf("it was given %+v", c.view)
				}
				deliver(t, n, 1, end)
				// The first report has crossed the assignments, and the second is true.
				for _, report := range []api.Report{{}, {Seen: 1, Running: 1}} {
					if c.say(report); c.view.Assignments != nil || owed(n).any() {
						t.Fatalf("after %+v it has %+v, and the node does %+v", report, c.view, owed(n))
					}
				}
				if c.say(api.Report{Seen: 1}); !owed(n).any() {
					t.Error("the node still waits for its workers")
				}
			})
		})
	}
}

func TestASupervisorThatDoesNotComeBackHasFailed(t *testing.T) {
	withNode(t, func(t *testing.T, n *Node) {
		running := api.Report{Seen: 1, Running: 1, Ranks: []int{1}}
		for range 2 {
			c := connect(t, n, api.Supervisor{ID: "s"})
			c.say(running)
			if time.Sleep(time.Minute); serving(t, n) != 1 {
				t.Fatal("a supervisor that is connected was taken for dead")
			}
			c.Close()
		}
		time.Sleep(2 * reconnectAllowance)
		next := connect(t, n, api.Supervisor{ID: "next"})
		next.say(api.Report{})
		n.mu.RLock()
		defer n.mu.RUnlock()
		if len(n.Exits) != 1 || n.Exits[0].Rank != 1 || n.Exits[0].Status == 0 || next.view.Assignments != nil {
			t.Errorf("the node keeps %+v, and hands out %+v", n.Exits, next.view.Assignments)
		}
	})
}

func TestFinishedWorkersAreNotRunAgain(t *testing.T) {
	withNode(t, func(t *testing.T, n *Node) {
		c := connect(t, n, api.Supervisor{ID: "s"})
		c.say(api.Report{})
		c.say(api.Report{Seen: 1, Last: true, Exits: []api.Exit{{Generation: 1, Rank: 0}, {Generation: 1, Rank: 1}}})
		c.Close()
		next := connect(t, n, api.Supervisor{ID: "next"})
		if next.say(api.Report{}); next.view.Assignments != nil || !next.view.Undelivered {
			t.Errorf("the next supervisor is told %+v", next.view)
		}
	})
}

func TestNoWorkerStartsOnANodeThatIsCutOff(t *testing.T) {
	withNode(t, func(t *testing.T, n *Node) {
		pause := func(since time.Time) {
			n.mu.Lock()
			defer n.mu.Unlock()
			n.Pools = map[string]*contact{"u": {Generation: 1, Paused: since}}
		}
		pause(time.Now())
		c := connect(t, n, api.Supervisor{ID: "s"})
		if c.say(api.Report{}); c.view.Assignments != nil || c.view.Error == nil || c.view.Error.Code != api.CodeWaiting {
			t.Errorf("while it is cut off, a supervisor is told %+v", c.view)
		}
		pause(time.Time{})
		if c.say(api.Report{}); len(c.view.Assignments) != 2 {
			t.Errorf("afterwards it is told %+v", c.view)
		}
	})
}

func TestAReadersReportsChangeNothing(t *testing.T) {
	withNode(t, func(t *testing.T, n *Node) {
		c := connect(t, n, api.Supervisor{ID: "s", LocalRank: new(0), ReadOnly: true})
		c.say(api.Report{})
		c.say(api.Report{Seen: 1, Running: 1, Exits: []api.Exit{{Generation: 1, Status: 3}}})
		if len(c.view.Assignments) != 1 || c.view.Undelivered || serving(t, n) != 1 {
			t.Errorf("it is told %+v, and the node serves generation %d", c.view, serving(t, n))
		}
	})
}

func TestPausedWorkersDoNotResumeOnTheAgentsWordAlone(t *testing.T) {
	withNode(t, func(t *testing.T, n *Node) {
		c := connect(t, n, api.Supervisor{ID: "s"})
		if c.say(api.Report{Seen: 1, Running: 1}).Pause || !c.say(api.Report{Seen: 1, Running: 1, Paused: true}).Pause {
			t.Error("with no store, running workers should run on and paused ones stay paused")
		}
	})
}
