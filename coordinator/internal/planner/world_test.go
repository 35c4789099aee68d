package planner

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/jobfile"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

const timeout = 5 * time.Second

// world is a store, a leader and machines with well-behaved agents, on a clock of its own.
type world struct {
	t        testing.TB
	now      time.Time
	state    *model.State
	planner  *Twins
	machines map[string]*machine // by node id
	serial   int
	// sightings are gossip's, which looks at each machine once in a sweep unless it is asked to.
	sightings map[string]model.Sighting
	sweep     time.Duration
	// searches counts those that the planner has asked for. slow holds those of the job slowJob, which are not run.
	searches int
	slowJob  string
	slow     []*Search
	// bugs collects the planner's own failures, in a test that expects some.
	bugs *[]Bug
}

type machine struct {
	offer      model.Offer
	conditions map[int]device.Health
	ports      []model.Port
	// etcd and gossip say what the agent can be reached by.
	etcd    bool
	gossip  model.Reach
	renewed time.Time
	mute    bool // it holds its lease, and does nothing else
	// supervised is whether it can tell when its workers are gone.
	supervised bool
	// deaf is whether its watch on the heads is broken.
	deaf  bool
	blind string
	ended []string
	seen  map[string]int64
}

func newWorld(t testing.TB) *world {
	w := &world{t: t, now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), state: model.NewState(), machines: map[string]*machine{}}
	w.state.Revision, w.sightings = 1, map[string]model.Sighting{}
	w.planner = NewTwins(t, Config{FailureTimeout: timeout}, w.now.Add(-time.Hour))
	return w
}

func (w *world) unique() int { w.serial++; return w.serial }

func (w *world) write() int64 { w.state.Revision++; return w.state.Revision }

// elect brings in a new leader, which has heard nothing over gossip yet.
func (w *world) elect() {
	w.planner = NewTwins(w.t, w.planner.Config, w.now)
	clear(w.sightings)
}

// add starts a machine with some GPUs.
func (w *world) add(name string, gpus int, adjust ...func(*model.Offer)) *machine {
	m := &machine{
		offer:      model.Offer{Name: name, BootID: fmt.Sprint("boot", w.unique()), Address: "192.0.2.1", Gossip: "192.0.2.1:1", Cores: 8},
		conditions: map[int]device.Health{}, seen: map[string]int64{}, etcd: true, gossip: model.Answers,
	}
	for i := range gpus {
		m.offer.Devices = append(m.offer.Devices, device.Info{Kind: device.GPU, Vendor: device.NVIDIA, Index: i, UUID: fmt.Sprintf("GPU-%s-%d", name, i)})
	}
	for _, f := range adjust {
		f(&m.offer)
	}
	w.machines[m.offer.NodeID()] = m
	return m
}

func (w *world) addAll(gpus int, names ...string) {
	for _, name := range names {
		w.add(name, gpus)
	}
}

func (w *world) addLauncher(name, job string, procs int, nodeRank *int) *machine {
	return w.add(name, 0, func(o *model.Offer) {
		o.Launcher = &model.Launcher{Job: job, UID: w.state.Jobs[job].UID, Process: fmt.Sprint(w.unique()), Procs: procs, NodeRank: nodeRank}
	})
}

// reach sets how a machine can be reached.
func (w *world) reach(m *machine, etcd bool, gossip model.Reach) { m.etcd, m.gossip = etcd, gossip }

func (w *world) kill(names ...string) {
	for _, name := range names {
		w.reach(w.machines[name], false, model.Silent)
	}
}

func (w *world) revive(names ...string) {
	for _, name := range names {
		w.reach(w.machines[name], true, model.Answers)
	}
}

func (w *world) reboot(name string) {
	m := w.machines[name]
	m.offer.BootID, m.conditions = fmt.Sprint("boot", w.unique()), map[int]device.Health{}
	w.revive(name)
}

func (w *world) submit(file string) *model.Job {
	w.t.Helper()
	spec, err := jobfile.Parse("job.yaml", []byte(file))
	if err == nil {
		spec, err = jobfile.Check(spec)
	}
	if err != nil {
		w.t.Fatalf("%v", err)
	}
	job := &model.Job{UID: fmt.Sprint("uid", w.unique()), Spec: spec, Revision: w.write()}
	w.state.Jobs[spec.Name] = job
	return job
}

func (w *world) run(job string) *model.Run { return w.state.Runs[w.state.Jobs[job].UID] }

func (w *world) exit(job string, rank, status int) {
	switch run := w.run(job); {
	case run == nil || run.Stop != nil:
	case status == 0:
		run.Done[rank] = struct{}{}
	default:
		run.Stop = &model.Stop{Failure: &api.Failure{Exit: api.Exit{Generation: w.state.Heads[job].Generation, Rank: rank, Status: status}}}
	}
	w.write()
}

// pass lets time go by.
func (w *world) pass(d time.Duration) {
	w.t.Helper()
	const tick = 500 * time.Millisecond
	for end := w.now.Add(d); w.now.Before(end); {
		w.settle()
		w.now = w.now.Add(tick)
	}
	w.settle()
}

// settle lets the agents and the leader act until neither has anything left to do at this instant.
func (w *world) settle() {
	w.t.Helper()
	for range 100 {
		w.runAgents()
		w.ask(nil)
		decision := w.planner.Step(w.now, w.state, w.sight)
		if w.bugs != nil {
			*w.bugs = append(*w.bugs, decision.Bugs...)
		} else if len(decision.Bugs) > 0 {
			w.t.Fatalf("the planner has failed: %+v", decision.Bugs)
		}
		for _, search := range decision.Searches {
			if w.searches++; search.spec.Name == w.slowJob {
				w.slow = append(w.slow, search)
			} else {
				search.Run()
			}
		}
		if !w.ask(decision.Ask) && decision.Empty() && len(decision.Searches) == 0 {
			return
		}
		w.apply(decision.Changes)
	}
	w.t.Fatalf("the planner never comes to rest: %+v", w.planner.Step(w.now, w.state, w.sight).Changes)
}

func (w *world) sight(name string) model.Sighting { return w.sightings[name] }

// ask refreshes the sightings that are asked for or that a sweep has come round to, and reports whether there were any.
func (w *world) ask(urgent []string) (asked bool) {
	for _, m := range w.machines {
		name := m.offer.GossipName()
		seen := w.sightings[name]
		if seen.Reach != model.Unasked && (seen.At.Equal(w.now) && seen.Reach == m.gossip || w.now.Sub(seen.At) < w.sweep && !slices.Contains(urgent, name)) {
			continue
		}
		if seen.Reach != m.gossip {
			seen.Reach, seen.Since = m.gossip, w.now
		}
		seen.At, seen.Worked = w.now, seen.Worked || m.gossip == model.Answers
		w.sightings[name], asked = seen, true
	}
	return asked
}

func (w *world) runAgents() {
	for _, id := range slices.Sorted(maps.Keys(w.machines)) {
		m, node := w.machines[id], w.state.Nodes[id]
		if !m.etcd {
			if node != nil && w.now.Sub(m.renewed) >= timeout {
				node.Alive = false
			}
			continue
		}
		node = w.state.Node(id)
		if !node.Alive {
			node.Registration = w.write()
		}
		if node.Alive, m.renewed = true, w.now; !m.mute {
			w.report(m, node)
		}
	}
}

func (w *world) report(m *machine, node *model.Node) {
	status := &model.Status{Offer: fmt.Sprint(node.ID, m.offer.BootID, m.offer.Life(), len(m.offer.Devices)), Answers: map[string]int64{}, Ahead: map[string]int64{}}
	if w.state.Offers[status.Offer] == nil {
		w.state.Offers[status.Offer] = new(m.offer)
	}
	var claimed []int
	for uid, share := range node.Shares {
		if m.supervised && !m.deaf {
			share = share.Under(w.state.Heads[share.Job])
		}
		if m.seen[uid] = max(m.seen[uid], share.Generation); share.Released {
			delete(node.Shares, uid)
			continue
		}
		status.Answers[uid] = share.RollCall
		if m.seen[uid] > share.Generation {
			status.Ahead[uid] = m.seen[uid]
		}
		claimed = append(claimed, share.Seat.Devices...)
	}
	for _, position := range slices.Sorted(maps.Keys(m.conditions)) {
		if health := m.conditions[position]; health == device.Failed || !slices.Contains(claimed, position) {
			status.Conditions = append(status.Conditions, model.Condition{Device: position, Health: health, Reason: "Xid 79"})
		}
	}
	m.ports = slices.DeleteFunc(m.ports, func(p model.Port) bool { return slices.Contains(node.Orders.Spent, p.Token) })
	for len(m.ports) < 2+node.Orders.Extra {
		m.ports = append(m.ports, model.Port{Number: 20000 + w.unique(), Token: uint32(w.unique())})
	}
	status.Ports, status.Blind, status.Ended = slices.Clone(m.ports), m.blind, m.ended
	status.Supervised = m.supervised
	node.Status, node.StatusRevision = status, w.write()
}

// apply does what etcdstore's Commit and Mirror do between them.
func (w *world) apply(c model.Changes) {
	for _, change := range c.Jobs {
		w.applyJob(change)
	}
	for _, change := range c.Shares {
		node := w.state.Node(change.Node)
		if node.Shares == nil {
			node.Shares = map[string]*model.Share{}
		}
		if node.Shares[change.UID] = change.Share; change.Share == nil {
			delete(node.Shares, change.UID)
		}
	}
	for i, change := range c.Orders {
		if i > 0 && c.Orders[i-1].Node == change.Node {
			w.t.Fatalf("etcd refuses a transaction that writes %s's orders twice", change.Node)
		}
		w.state.Node(change.Node).Orders = change.Orders
	}
	for _, change := range c.Verdicts {
		w.state.Node(change.Node).Verdict = change.Verdict
	}
	for _, event := range c.Events {
		if at := slices.IndexFunc(w.state.Events, func(e api.Event) bool { return e.Sequence == event.Sequence }); at >= 0 {
			w.state.Events[at] = event
		} else {
			w.state.Events = append(w.state.Events, event)
		}
	}
	for _, removal := range c.Forget {
		delete(w.state.Nodes, removal.Node)
	}
	for _, removal := range c.Offers {
		delete(w.state.Offers, removal.Offer)
	}
	for _, job := range c.Expired {
		delete(w.state.Jobs, job.Spec.Name)
	}
	w.write()
}

func (w *world) applyJob(change model.JobChange) {
	w.state.Events = append(w.state.Events, change.Events...)
	if change.Head == nil {
		delete(w.state.Heads, change.Previous.Job)
		delete(w.state.Runs, change.Previous.UID)
		return
	}
	head := *change.Head
	head.Revision = w.write()
	w.state.Heads[head.Job] = &head
	if head.State.Over() || change.Plan != nil {
		delete(w.state.Runs, head.UID)
	}
	if change.Plan != nil {
		w.state.Run(head.UID).Plan = change.Plan
		w.state.Node(change.Orders.Node).Orders = change.Orders.Orders
	}
}
