package planner_test

import (
	"fmt"
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/coordinator/internal/planner"
	"github.com/rankcoord/rankcoord/internal/model"
)

const (
	failureTimeout = 5 * time.Second
	tick           = 500 * time.Millisecond
)

// cluster is a store, a leader, and machines with their agents, on a clock of its own.
type cluster struct {
	store
	t      *rapid.T
	now    time.Time
	serial int

	hosts     []*host
	agents    []*agent
	offeredBy map[string]*agent // by the offer's hash

	leader    *leader   // nil between terms
	nextTerm  time.Time // when there will be one again
	pingEvery time.Duration
	smallJob  int
	// searchTime is how long the leader takes to find the best nodes for a plan, while all else goes on.
	searchTime time.Duration
	// interruption, if there is one, lies in wait for the leader's writes.
	interruption *interruption

	history
}

// leader is all that a coordinator knows in one term. The next has none of it.
type leader struct {
	planner *planner.Twins
	pings   map[string]ping // by gossip name
	// decision is the latest, which was made at the store's revision planned.
	decision planner.Decision
	planned  int64
	searches []search // in the order in which they end
}

type search struct {
	*planner.Search
	ends time.Time
}

// ping is what the leader has found out about one registration of a node.
type ping struct {
	model.Sighting
	registration int64
}

// interruption cuts a commit short.
type interruption struct {
	// writes is how many more succeed.
	writes int
	// vacancy is how long there is then no leader.
	vacancy time.Duration
}

func newCluster(t *rapid.T) *cluster {
	return &cluster{
		t: t, store: newStore(), now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC),
		offeredBy: map[string]*agent{}, pingEvery: failureTimeout / 2, history: newHistory(),
	}
}

func (c *cluster) unique(prefix string) string {
	c.serial++
	return fmt.Sprint(prefix, c.serial)
}

func (c *cluster) submit(spec api.JobSpec, launched bool) *model.Job {
	job := &model.Job{UID: c.unique("uid"), Spec: spec, Launched: launched, Created: c.now, Revision: c.write()}
	c.Jobs[spec.Name] = job
	return job
}

// depose ends the leader's term, and begins the next after a while.
func (c *cluster) depose(vacancy time.Duration) { c.leader, c.nextTerm = nil, c.now.Add(vacancy) }

// pass lets time go by.
func (c *cluster) pass(d time.Duration) {
	c.settle()
	for end := c.now.Add(d); c.now.Before(end); {
		c.now = c.now.Add(tick)
		c.settle()
	}
}

// settle lets the agents and the leader act until neither has anything left to do at this instant.
// As in a coordinator, the planner runs only when there is news or at the time that it asked for.
func (c *cluster) settle() {
	for range 200 {
		before := c.Revision
		c.runAgents()
		if c.leader == nil && !c.now.Before(c.nextTerm) {
			c.leader = &leader{planner: planner.NewTwins(c.t, planner.Config{FailureTimeout: failureTimeout, SmallJob: c.smallJob}, c.now), pings: map[string]ping{}}
		}
		if l := c.leader; l != nil && (l.planned != c.Revision || c.ping() || l.endSearch(c.now) || !c.now.Before(l.decision.Wake)) {
			c.step()
		} else if c.Revision == before {
			return
		}
	}
	c.t.Fatalf("the planner never comes to rest: %+v", c.leader.decision)
}

func (c *cluster) step() {
	l := c.leader
	c.track()
	l.planned = c.Revision
	l.decision = l.planner.Step(c.now, c.State, func(name string) model.Sighting { return l.pings[name].Sighting })
	if len(l.decision.Bugs) > 0 {
		c.t.Fatalf("the planner has failed on a job: %+v", l.decision.Bugs)
	}
	for _, s := range l.decision.Searches {
		l.searches = append(l.searches, search{Search: s, ends: c.now.Add(c.searchTime)})
	}
	if l.decision.Empty() {
		c.checkDelivered()
		return
	}
	c.write()
	for _, write := range c.writes(l.decision.Changes) {
		if cut := c.interruption; cut != nil {
			if cut.writes--; cut.writes < 0 {
				c.t.Logf("%s: the leader dies in the middle of a commit", c.clock())
				c.interruption = nil
				c.depose(cut.vacancy)
				return
			}
		}
		write()
	}
}

// endSearch finishes the earliest search if its time is up, and reports whether it was.
func (l *leader) endSearch(now time.Time) bool {
	if len(l.searches) == 0 || now.Before(l.searches[0].ends) {
		return false
	}
	l.searches[0].Run()
	l.searches = l.searches[1:]
	return true
}

// track starts afresh on each node that has registered again, so that it is not taken for the process before it.
func (c *cluster) track() {
	for _, node := range c.Nodes {
		if offer := c.Offer(node); offer != nil && c.leader.pings[offer.GossipName()].registration != node.Registration {
			c.leader.pings[offer.GossipName()] = ping{Sighting: model.Sighting{Since: c.now}, registration: node.Registration}
		}
	}
}

// ping asks after the nodes whose turn has come and those that the planner wants word of.
// It reports whether that has brought news.
func (c *cluster) ping() (news bool) {
	for _, node := range c.Nodes {
		if node.Status == nil || node.Status.Left {
			continue
		}
		offer := c.Offer(node)
		name := offer.GossipName()
		p, wanted := c.leader.pings[name], slices.Contains(c.leader.decision.Ask, name)
		if p.At.Equal(c.now) || !wanted && c.now.Sub(p.At) < c.pingEvery {
			continue
		}
		reach := c.offeredBy[node.Status.Offer].reach()
		if reach != p.Reach {
			p.Reach, p.Since, news = reach, c.now, true
		}
		p.At, p.Worked = c.now, p.Worked || reach == model.Answers
		c.leader.pings[name], news = p, news || wanted
	}
	return news
}

func (a *agent) reach() model.Reach {
	switch {
	case a.host.down || a.host.noGossip:
		return model.Silent
	case a.host.firewalled || !a.running:
		return model.Refuses
	}
	return model.Answers
}

func (c *cluster) clock() string { return c.now.Format("15:04:05.0") }
