package planner_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

// TestSimulation holds the planner to the promises through random histories, at
// the end of which the faults stop and every job must come to run.
func TestSimulation(t *testing.T) {
	simulate(t, func(t *rapid.T) {
		s := &simulation{cluster: newCluster(t)}
		s.pingEvery = rapid.SampledFrom([]time.Duration{failureTimeout / 2, 2 * failureTimeout}).Draw(t, "time between pings")
		s.searchTime = rapid.SampledFrom([]time.Duration{0, tick, 4 * tick}).Draw(t, "time for a search")
		s.smallJob = rapid.SampledFrom([]int{0, 0, 100}).Draw(t, "nodes of a small job")
		s.firewalls = rapid.SampledFrom([][]bool{{false}, {false, false, true}, {true}}).Draw(t, "firewalls")
		for range 5 {
			s.AddMachine(t)
		}
		s.Submit(t)
		s.Launch(t)
		s.Backup(t)
		t.Repeat(rapid.StateMachineActions(s))
		s.heal()
		s.loseRack()
	})
}

// simulate checks a property on the same 300 histories every time, unless rapid's flags ask for others, as `make soak` does.
func simulate(t *testing.T, property func(*rapid.T)) {
	defaults := map[string]string{"rapid.seed": "1", "rapid.checks": "300"}
	flag.Visit(func(given *flag.Flag) { delete(defaults, given.Name) })
	for name, value := range defaults {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

// simulation has an exported method for each thing that can happen to a cluster.
type simulation struct {
	*cluster
	// firewalls is what each machine's setting is drawn from.
	firewalls []bool
	// pinned has the uids of the jobs whose launchers are given node ranks.
	pinned  []string
	backups []store
}

var (
	shortCall = new(api.Duration(2 * time.Second))
	jobSpecs  = []api.JobSpec{
		{Nodes: 2},
		{Nodes: 3, Spares: 1, ProcsPerNode: 2},
		{Nodes: 3, ProcsPerNode: 1, MaxRestarts: new(1)},
		{Nodes: 1, ProcsPerNode: 1, DevicesPerProc: 2, MaxRestarts: new(2)},
		{MinNodes: 1, MaxNodes: 3, LastCall: shortCall},
		{MinNodes: 2, MaxNodes: 4, LastCall: shortCall, ProcsPerNode: 2, Layout: groups.Layout{Parallel: &groups.Parallel{TP: 4}}},
		{Nodes: 2, Device: "cpu", ProcsPerNode: 3},
		{Nodes: 2, ProcsPerNode: 1, Framework: api.Paddle},
	}
	training     = api.Command{Line: "train.py", Digest: "1", Program: "train.py"}
	otherCommand = api.Command{Line: "evaluate.py", Digest: "2", Program: "evaluate.py"}
)

func drawSpec(t *rapid.T) api.JobSpec {
	spec := jobSpecs[rapid.IntRange(0, len(jobSpecs)-1).Draw(t, "spec")]
	spec.Name, spec.DevicesPerProc = rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "name"), max(spec.DevicesPerProc, 1)
	return spec
}

func drawSeconds(t *rapid.T, choices ...time.Duration) time.Duration {
	return rapid.SampledFrom(choices).Draw(t, "seconds") * time.Second
}

// drawOne picks one of the items that keep accepts, and skips the action if there is none.
func drawOne[T any](t *rapid.T, items []T, keep func(T) bool, name func(T) string) T {
	items = slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
	if len(items) == 0 {
		t.Skip("there is nothing for it to happen to")
	}
	item := items[rapid.IntRange(0, len(items)-1).Draw(t, "index")]
	t.Logf("that is %s", name(item))
	return item
}

func (s *simulation) drawHost(t *rapid.T) *host {
	return drawOne(t, s.hosts, func(h *host) bool { return !h.down }, func(h *host) string { return h.name })
}

func (s *simulation) drawAgent(t *rapid.T, keep func(*agent) bool) *agent {
	return drawOne(t, s.agents, keep, (*agent).offerHash)
}

func (s *simulation) drawJob(t *rapid.T, keep func(*model.Job) bool) *model.Job {
	return drawOne(t, s.liveJobs(), keep, func(job *model.Job) string { return job.Spec.Name + ", " + job.UID })
}

func (c *cluster) liveJobs() (jobs []*model.Job) {
	for _, name := range slices.Sorted(maps.Keys(c.Jobs)) {
		if job := c.Jobs[name]; c.live(name, job.UID) {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// Check runs after every action, and lets it take effect. The promises are checked as the leader writes.
// Now and then the leader is made to die after some more writes, wherever in a commit that falls.
func (s *simulation) Check(t *rapid.T) {
	if rapid.IntRange(0, 5).Draw(t, "luck") == 5 {
		s.interruption = &interruption{writes: rapid.IntRange(0, 12).Draw(t, "writes"), vacancy: drawSeconds(t, 0, 3, 8)}
	}
	s.write() // so that agents look at their devices
	s.pass(drawSeconds(t, 0, 0, 1, 7))
}

func (s *simulation) Wait(t *rapid.T) { s.pass(drawSeconds(t, 3, 12, 70, 660)) }

func (s *simulation) AddMachine(t *rapid.T) {
	if len(s.hosts) >= 8 {
		t.Skip("there are enough machines")
	}
	gpus, leaf := rapid.SampledFrom([]int{2, 2, 4}).Draw(t, "gpus"), rapid.SampledFrom([]string{"leaf0", "leaf1", "leaf2"}).Draw(t, "leaf")
	h := s.addHost(fmt.Sprint("n", len(s.hosts)), gpus, leaf)
	h.firewalled = rapid.SampledFrom(s.firewalls).Draw(t, "firewalled")
	h.supervised = rapid.Bool().Draw(t, "supervised")
	if len(s.hosts) == 6 { // a container that sees the first machine's devices
		h.devices = s.hosts[0].devices
	}
	s.start(h, nil)
}

func (s *simulation) Submit(t *rapid.T) { s.submit(drawSpec(t), false) }

func (s *simulation) Delete(t *rapid.T) {
	delete(s.Jobs, s.drawJob(t, func(*model.Job) bool { return true }).Spec.Name)
}

// Launch starts a job of launchers, which may be one too few or have spares.
func (s *simulation) Launch(t *rapid.T) {
	spec := drawSpec(t)
	spec.Spares = 0
	job := s.submit(spec, true)
	if spec.Nodes > 0 && rapid.Bool().Draw(t, "pinned") {
		s.pinned = append(s.pinned, job.UID)
	}
	_, most := spec.Size()
	hosts := slices.DeleteFunc(slices.Clone(s.hosts), func(h *host) bool { return h.down })
	slices.Reverse(hosts) // submitted jobs tend to have the first
	hosts = hosts[:min(len(hosts), most+rapid.SampledFrom([]int{0, 1, 2, -1}).Draw(t, "spares"))]
	inStep := rapid.IntRange(0, 3).Draw(t, "in a Slurm step") == 3
	for i, h := range hosts {
		if a := s.launch(job, h, i%most, training); inStep {
			a.offer.Launcher.StepNodes = len(hosts)
		}
	}
}

// launch starts a launcher, which asks for the node rank if those of its job do.
func (s *simulation) launch(job *model.Job, h *host, nodeRank int, command api.Command) *agent {
	launcher := &model.Launcher{Job: job.Spec.Name, UID: job.UID, Procs: job.Spec.ProcsPerNode, Command: command, Anonymous: true}
	if slices.Contains(s.pinned, job.UID) {
		launcher.NodeRank, launcher.Anonymous = &nodeRank, false
	}
	return s.start(h, launcher)
}

// Join starts one more launcher, which may have the wrong command, in place of any that its job has on the machine.
func (s *simulation) Join(t *rapid.T) {
	job, h := s.drawJob(t, func(job *model.Job) bool { return job.Launched }), s.drawHost(t)
	for _, a := range s.agents {
		if a.id() == model.LauncherID(h.name, job.UID) {
			a.stop()
		}
	}
	_, most := job.Spec.Size()
	command := rapid.SampledFrom([]api.Command{training, training, otherCommand}).Draw(t, "command")
	s.launch(job, h, rapid.IntRange(0, most-1).Draw(t, "node rank"), command)
}

func runningLauncher(a *agent) bool { return a.running && a.offer.Launcher != nil }

func (s *simulation) Leave(t *rapid.T) { s.leave(s.drawAgent(t, runningLauncher)) }

// Relaunch ends a launcher, with a word or without, and starts it again under the same name.
func (s *simulation) Relaunch(t *rapid.T) {
	a := s.drawAgent(t, runningLauncher)
	if rapid.Bool().Draw(t, "killed") {
		a.stop()
	}
	s.leave(a)
	s.pass(drawSeconds(t, 0, 3))
	s.start(a.host, new(*a.offer.Launcher))
}

// Kill ends a daemon or a launcher, whose machine then refuses connections to its port.
func (s *simulation) Kill(t *rapid.T) {
	s.drawAgent(t, func(a *agent) bool { return a.running }).stop()
}

func (s *simulation) Hang(t *rapid.T) {
	s.drawAgent(t, func(a *agent) bool { return a.running }).hung = true
}

func (s *simulation) BreakHeadWatch(t *rapid.T) {
	s.drawAgent(t, func(a *agent) bool { return a.running && a.supervised() }).deaf = true
}

func (s *simulation) PowerOff(t *rapid.T) { s.powerOff(s.drawHost(t)) }

func (s *simulation) Reboot(t *rapid.T) {
	h := s.drawHost(t)
	s.powerOff(h)
	s.powerOn(h)
}

func (s *simulation) Partition(t *rapid.T) {
	h := s.drawHost(t)
	h.noEtcd, h.noGossip = rapid.Bool().Draw(t, "no etcd"), rapid.Bool().Draw(t, "no gossip")
}

func (s *simulation) Repair(t *rapid.T) {
	s.repair(s.drawAgent(t, func(a *agent) bool { return a.offer.Launcher == nil && !s.well(a) }).host)
}

func (s *simulation) Drain(t *rapid.T) { s.Node(s.drawHost(t).name).Drained = true }

func (s *simulation) SpoilDevice(t *rapid.T) {
	h := s.drawHost(t)
	h.health[rapid.IntRange(0, 1).Draw(t, "device")] = rapid.SampledFrom([]device.Health{device.Failed, device.Busy}).Draw(t, "health")
}

func (s *simulation) formed(job *model.Job) bool { return s.Plan(job.UID) != nil }

// Finish lets the first so many ranks of a job exit with status 0.
func (s *simulation) Finish(t *rapid.T) {
	job := s.drawJob(t, s.formed)
	for rank := range rapid.IntRange(1, s.head(job.UID).WorldSize).Draw(t, "ranks") {
		s.exit(job.UID, rank, 0)
	}
}

func (s *simulation) Crash(t *rapid.T) {
	job := s.drawJob(t, s.formed)
	s.exit(job.UID, rapid.IntRange(0, s.head(job.UID).WorldSize-1).Draw(t, "rank"), 1)
}

func (s *simulation) Restart(t *rapid.T) {
	if run := s.Runs[s.drawJob(t, s.formed).UID]; run.Stop == nil {
		run.Stop = &model.Stop{}
	}
}

// exit reports the end of a worker of the current generation, if it is running and its agent can.
func (c *cluster) exit(uid string, rank, status int) {
	run, generation := c.Runs[uid], c.head(uid).Generation
	a := c.offeredBy[run.Plan.Seats[run.Plan.Holder(rank)].Offer]
	if _, done := run.Done[rank]; done || run.Stop != nil || !a.connected() || a.held[uid].Generation != generation {
		return
	}
	if c.write(); status == 0 {
		run.Done[rank] = struct{}{}
	} else {
		run.Stop = &model.Stop{Failure: &api.Failure{Exit: api.Exit{Generation: generation, Rank: rank, Status: status}}}
	}
}

func (s *simulation) Elect(t *rapid.T) { s.depose(drawSeconds(t, 0, 3, 8)) }

// Backup keeps a copy of the store, beside the earlier ones.
func (s *simulation) Backup(*rapid.T) {
	s.settle()
	s.backups = append(s.backups, s.clone())
}

// Restore puts the store back to any of its backups. As in etcd, it then has
// another cluster id, a far later revision, and its leases at full length.
// Later backups are thrown away: they may hold generations whose numbers the store goes on to use again.
func (s *simulation) Restore(t *rapid.T) {
	s.backups = s.backups[:len(s.backups)-rapid.IntRange(0, len(s.backups)-1).Draw(t, "backups ago")]
	backup := s.backups[len(s.backups)-1].clone()
	backup.Cluster, backup.Revision = s.Cluster+1, s.Revision+1e6
	s.store = backup
	for id, old := range s.leases {
		s.leases[id] = lease{holder: old.holder, expires: s.now.Add(failureTimeout)}
	}
	for _, a := range s.agents {
		a.registered = false
	}
	s.depose(drawSeconds(t, 0, 3))
}
