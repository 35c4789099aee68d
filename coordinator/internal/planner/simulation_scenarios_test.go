package planner_test

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

// convergenceLimit is longer than the planner ever waits on purpose, which is while it holds out a node that keeps being lost.
const convergenceLimit = 20 * time.Minute

// well reports whether nothing is wrong with an agent or its machine. A firewall is not a fault.
func (c *cluster) well(a *agent) bool {
	h, node := a.host, c.Nodes[a.id()]
	return a.connected() && a.registered && !a.hung && !h.noGossip && h.unfit == "" && !c.Drained(node) && !slices.Contains(slices.Collect(maps.Values(h.health)), device.Failed)
}

// repair puts right whatever is wrong with a machine, but starts no launcher again.
func (c *cluster) repair(h *host) {
	c.powerOn(h)
	h.noEtcd, h.noGossip, h.unfit = false, false, ""
	clear(h.health)
	for _, a := range c.agents {
		a.hung = a.hung && a.host != h
	}
	c.Node(h.name).Drained = false
	c.tidy(h.name)
	c.write()
}

// steady reports whether a job runs at its full size, and every member is well and has the current generation.
// A job does not grow once a rank has finished, and does not miss a node whose ranks all have. Once all have, it must end.
func (c *cluster) steady(job *model.Job, excuseFinished bool) bool {
	head, run := c.head(job.UID), c.Runs[job.UID]
	if run == nil || run.Stop != nil || head.State != api.Running || head.Ended || head.RollCall != 0 || head.Cluster != c.Cluster {
		return false
	}
	if _, most := job.Spec.Size(); head.Nodes < most && len(run.Done) == 0 || len(run.Done) == head.WorldSize {
		return false
	}
	return !slices.ContainsFunc(run.Plan.Seats, func(seat model.Seat) bool {
		if excuseFinished && finished(run, seat) {
			return false
		}
		a := c.offeredBy[seat.Offer]
		held := a.held[job.UID]
		return !c.well(a) || held.Ended || held.Outline != head.Outline || !reflect.DeepEqual(held.Seat, seat)
	})
}

func finished(run *model.Run, seat model.Seat) bool {
	for i := range seat.Ranks {
		if _, done := run.Done[seat.First+i]; !done {
			return false
		}
	}
	return true
}

// protect runs a fault that must stop no worker of the steady jobs that applies accepts (promise 6).
func (s *simulation) protect(applies func(*model.Job) bool, fault func()) {
	s.pass(3 * failureTimeout) // for the leader to learn that what was wrong earlier no longer is
	for _, job := range s.liveJobs() {
		s.protected[job.UID] = s.steady(job, false) && applies(job)
	}
	fault()
	s.pass(3 * failureTimeout)
	clear(s.protected)
}

// Outage takes the control plane from every machine, and gives it back to one after another.
func (s *simulation) Outage(t *rapid.T) {
	const down, cutOff, etcdAway = "the coordinators are down", "the coordinators are cut off", "no machine reaches etcd"
	kind := rapid.SampledFrom([]string{down, cutOff, etcdAway}).Draw(t, "kind")
	length, newLeader := drawSeconds(t, 15, 80), rapid.Bool().Draw(t, "new leader")
	s.protect(func(job *model.Job) bool { return kind != etcdAway || !s.firewalledMinority(job) }, func() {
		var before []host
		for _, h := range s.hosts {
			before = append(before, *h)
			h.noEtcd, h.noGossip = true, h.noGossip || kind == cutOff
		}
		if kind == down {
			s.depose(length)
		} else if newLeader {
			s.depose(0)
		}
		s.pass(length)
		for i, h := range s.hosts {
			h.noEtcd, h.noGossip = before[i].noEtcd, before[i].noGossip
			s.pass(tick)
		}
	})
}

// firewalledMinority reports whether some of a job's members, but no more than half, are behind firewalls.
// Their leases alone decide whether they are alive, and the others show that the coordinator is not cut off.
func (c *cluster) firewalledMinority(job *model.Job) bool {
	seats := c.seats(job.UID)
	firewalled := slices.DeleteFunc(slices.Clone(seats), func(seat model.Seat) bool { return !c.offeredBy[seat.Offer].host.firewalled })
	return len(firewalled) > 0 && 2*len(firewalled) <= len(seats)
}

// RestartDaemon stops a daemon for longer than its lease lasts, under its workers.
func (s *simulation) RestartDaemon(t *rapid.T) {
	a := s.drawAgent(t, func(a *agent) bool { return a.offer.Launcher == nil && !a.host.firewalled && s.well(a) })
	s.interruption = nil
	s.protect(func(*model.Job) bool { return true }, func() {
		a.stop()
		s.pass(drawSeconds(t, 2, 30))
		s.powerOn(a.host)
	})
}

// heal ends every fault and adds machines enough for all, after which each job must come to run, and then be left alone.
func (s *simulation) heal() {
	s.t.Logf("%s: the faults stop", s.clock())
	s.interruption = nil
	for _, h := range s.hosts {
		s.repair(h)
	}
	s.pass(3 * failureTimeout)
	for _, job := range s.liveJobs() {
		if _, most := job.Spec.Size(); job.Launched {
			s.relaunchMajority(job)
		} else {
			for range most + job.Spec.Spares {
				s.start(s.addHost(s.unique("fresh"), 4), nil)
			}
		}
	}
	supplied := map[string]bool{}
	for limit := s.now.Add(convergenceLimit); ; s.pass(failureTimeout) {
		unsteady := slices.DeleteFunc(s.liveJobs(), func(job *model.Job) bool { return s.steady(job, true) })
		if len(unsteady) == 0 {
			break
		}
		if s.now.After(limit) {
			s.t.Fatalf("long after the last fault, a job has yet to run: %+v", s.Heads[unsteady[0].Spec.Name])
		}
		for _, job := range unsteady {
			s.supplyLaunchers(job, supplied)
		}
	}
	s.protect(func(*model.Job) bool { return true }, func() { s.depose(0) })
	for _, a := range s.agents {
		for uid := range a.held {
			if _, seated := s.Plan(uid).NodeRank(a.id()); !seated {
				s.t.Fatalf("%s is never told that it is out of job %s", a.id(), uid)
			}
		}
	}
}

// relaunchMajority starts a job's dead launchers again if they are most of its
// members, since silence alone never replaces most of a job.
func (s *simulation) relaunchMajority(job *model.Job) {
	seats := s.seats(job.UID)
	dead := slices.DeleteFunc(slices.Clone(seats), func(seat model.Seat) bool {
		return slices.ContainsFunc(s.agents, func(a *agent) bool { return a.running && a.id() == seat.Node })
	})
	if 2*len(dead) > len(seats) {
		for _, seat := range dead {
			a := s.offeredBy[seat.Offer]
			s.start(a.host, new(*a.offer.Launcher))
		}
	}
}

// supplyLaunchers gives a job a full set of launchers with the command that it wants, unless it has been given one.
func (s *simulation) supplyLaunchers(job *model.Job, supplied map[string]bool) {
	command := training
	if commands := job.Describe(s.head(job.UID)).Commands; len(commands) > 0 {
		command = commands[0]
	}
	if key := job.UID + " " + command.Digest; job.Launched && !supplied[key] {
		supplied[key] = true
		_, most := job.Spec.Size()
		for nodeRank := range most {
			s.launch(job, s.addHost(s.unique("fresh"), 4), nodeRank, command)
		}
	}
}

// loseRack powers off several machines at once, which must cost each job one generation at most, and none of its restarts (promise 7).
func (s *simulation) loseRack() {
	before, published := s.clone(), maps.Clone(s.published)
	jobs := slices.DeleteFunc(s.liveJobs(), func(job *model.Job) bool {
		// A job that has put off growing does so after its next generation, and that is not the fault's doing.
		_, most := job.Spec.Size()
		return !s.steady(job, false) || s.head(job.UID).Nodes < most
	})
	for _, h := range s.hosts {
		// Behind a firewall, a dead spare looks well for as long as its lease lasts.
		if !h.firewalled && rapid.IntRange(0, 2).Draw(s.t, "rack of "+h.name) == 2 {
			s.powerOff(h)
		}
	}
	s.pass(drawSeconds(s.t, 0, 1))
	for _, job := range jobs {
		seats := s.seats(job.UID)
		hit := slices.ContainsFunc(seats, func(seat model.Seat) bool {
			return s.offeredBy[seat.Offer].host.down && !finished(s.Runs[job.UID], seat)
		})
		if hit && rapid.Bool().Draw(s.t, "workers notice") {
			for _, seat := range seats {
				s.exit(job.UID, seat.First, 1)
			}
		}
	}
	s.pass(90 * time.Second)
	for _, job := range jobs {
		allowed := 1
		if job.Spec.Nodes == 0 && s.othersChanged(job, before) {
			allowed++ // having shrunk, it may grow by the devices that they or their spares have freed
		}
		if head := s.head(job.UID); s.published[job.UID] > published[job.UID]+allowed || head.Failures != before.head(job.UID).Failures {
			s.t.Fatalf("promise 7: one fault takes a job from %+v to %+v", before.head(job.UID), head)
		}
	}
}

// othersChanged reports whether the head of any job but one has been written since an earlier state.
func (s store) othersChanged(job *model.Job, before store) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(s.Heads)), func(head *model.Head) bool {
		return head.UID != job.UID && head.Revision > before.Revision
	})
}

// TestSimulationOfArrivals holds first plans to promise 3.
func TestSimulationOfArrivals(t *testing.T) {
	simulate(t, func(t *rapid.T) {
		spec, launched := drawSpec(t), rapid.Bool().Draw(t, "launched")
		_, most := spec.Size()
		// The job comes first only where it needs every node, since it does not wait for better ones.
		extra, leaves := rapid.IntRange(0, 3).Draw(t, "extra nodes"), rapid.IntRange(1, 3).Draw(t, "leaves")
		numbers := []int{8, 9, 10, 11, 12, 100, 101}[:most+extra]

		firstPlan := func(arrivals []int) (names []string) {
			s := &simulation{cluster: newCluster(t)}
			s.pingEvery = tick
			job := s.submit(spec, launched)
			if extra > 0 {
				s.depose(time.Second)
			}
			for _, n := range arrivals {
				if h := s.addHost(fmt.Sprint("node", n), 2, fmt.Sprint("leaf", n%leaves)); launched {
					s.launch(job, h, 0, training)
				} else {
					s.start(h, nil)
				}
				s.settle()
			}
			s.pass(failureTimeout)
			for _, seat := range s.seats(job.UID) {
				names = append(names, model.NodeName(seat.Node))
			}
			return names
		}
		inOrder, shuffled := firstPlan(numbers), firstPlan(rapid.Permutation(numbers).Draw(t, "arrivals"))
		if len(inOrder) != most || !slices.Equal(inOrder, shuffled) {
			t.Fatalf("promise 3: the same nodes give the plans %v and %v", inOrder, shuffled)
		}
		for i, name := range inOrder {
			if leaves == 1 && name != fmt.Sprint("node", numbers[i]) {
				t.Fatalf("promise 3: %v is not in natural order", inOrder)
			}
		}
	})
}
