package planner

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

// launch starts a launcher of job j with a command, which is empty for one of an earlier release.
func (w *world) launch(name, line string, anonymous bool) *machine {
	m := w.addLauncher(name, "j", 1, nil)
	program, _, _ := strings.Cut(line, " ")
	m.offer.Launcher.Command, m.offer.Launcher.Anonymous = api.Command{Line: line, Digest: line, Program: program}, anonymous
	w.settle()
	return m
}

func (w *world) expectCommands(want string) {
	w.t.Helper()
	w.settle()
	var got []string
	for _, c := range w.state.Heads["j"].Commands {
		if c.Varies {
			c.Line = c.Program + " *"
		}
		got = append(got, c.Line)
	}
	if strings.Join(got, "; ") != want {
		w.t.Fatalf("the commands are %q, want %q", got, want)
	}
}

func (w *world) expectSpares(want ...string) {
	w.t.Helper()
	if w.settle(); !slices.Equal(names(w.state.Heads["j"].Spares), want) {
		w.t.Fatalf("the spares are %+v, want %v", w.state.Heads["j"].Spares, want)
	}
}

func launchedJob(t *testing.T, spec string) *world {
	w := newWorld(t)
	w.submit("{name: j, " + spec + "}").Launched = true
	return w
}

func TestALauncherWithAnotherCommandGetsNoRanks(t *testing.T) {
	w := launchedJob(t, "nodes: 2")
	w.launch("y", "train.py 1", true)
	w.launch("a", "train.py 2", true)
	w.expectCommands("train.py 1")
	w.expectReason("j", "1 of 2 nodes: a runs another command (train.py 2)")
	z := w.launch("z", "train.py 1", true)
	w.expect("j", api.Running, 1, "y z")
	w.expectSpares()

	w.reach(z, false, model.Refuses)
	w.expect("j", api.Degraded, 1, "y z")
	w.launch("z", "eval.py", false)
	w.expectReason("j", "z runs another command (eval.py)")
	w.launch("old", "", false)
	w.expect("j", api.Running, 2, "y old")
	w.exit("j", 0, 0)
	w.exit("j", 1, 0)
	w.expect("j", api.Succeeded, 2, "")
	w.expectCommands("train.py 1")
}

func TestAFormingJobsCommandIsItsEarliestLiveLaunchers(t *testing.T) {
	w := launchedJob(t, "nodes: 4")
	w.launch("old", "", false)
	first := w.launch("z", "first.py", true)
	w.launch("y", "second.py", true)
	w.launch("x", "third.py", true)
	w.state.Nodes[first.offer.NodeID()].Registration = w.write()
	w.expectCommands("first.py")
	w.reach(first, false, model.Refuses)
	w.expectCommands("second.py")
}

func TestASpareMayHaveArgumentsOfItsOwnWhereTheMembersDo(t *testing.T) {
	w := launchedJob(t, "nodes: 3")
	w.launch("a", "train.py a", false)
	w.launch("b", "train.py b", false)
	w.launch("c", "serve.py", false)
	w.expectCommands("train.py *; serve.py")
	w.launch("d", "train.py d", false)
	w.launch("e", "serve.py e", false)
	w.expectSpares("d")
}

func TestTooManyProgramsAreNotRecorded(t *testing.T) {
	w := launchedJob(t, fmt.Sprint("nodes: ", mostPrograms+1))
	for i := range mostPrograms + 1 {
		w.launch(fmt.Sprint("n", i), fmt.Sprint("program", i), false)
	}
	w.expectCommands("")
}

func TestANewLauncherHeedsTheDrainOfItsName(t *testing.T) {
	w := launchedJob(t, "nodes: 1")
	w.state.Node("a").Drained = true
	w.pass(3 * sweepInterval)
	w.addLauncher("a", "j", 1, nil)
	w.addLauncher("a-2", "j", 1, nil).offer.Launcher.Machine = "a"
	w.expectReason("j", "0 of 1 node: each of a,a-2 is drained")
	w.addLauncher("b", "j", 1, nil)
	w.expect("j", api.Running, 1, "b")
	w.state.Node("a").Drained, w.state.Node("b").Drained = false, true
	w.expect("j", api.Running, 2, "a")
}

func TestALaunchersWorkersSeeItsOtherDevices(t *testing.T) {
	w := newWorld(t)
	daemon := w.add("daemon", 7)
	w.submit(`{name: other, nodes: 1, device: "gpu:2"}`)
	w.submit("{name: j, nodes: 1}").Launched = true
	a := w.addLauncher("a", "j", 2, nil)
	a.offer.Devices = slices.Clone(daemon.offer.Devices)
	a.offer.Devices[5].Vendor = device.AMD
	a.conditions = map[int]device.Health{3: device.Failed, 4: device.Busy}
	expect := func(want model.Seat) {
		t.Helper()
		w.settle()
		if got := w.seats("j")[0]; !slices.Equal(got.Devices, want.Devices) || !slices.Equal(got.Visible, want.Visible) {
			t.Fatalf("the seat is %+v, want %+v", got, want)
		}
	}
	expect(model.Seat{Devices: []int{0, 1}, Visible: []int{4, 6}})
	if seat := w.seats("other")[0]; seat.Visible != nil {
		t.Errorf("a daemon has the seat %+v", seat)
	}

	delete(w.state.Jobs, "other")
	a.offer.Devices, a.conditions = slices.Delete(slices.Clone(a.offer.Devices), 3, 4), nil
	w.settle()
	w.run("j").Stop = &model.Stop{}
	expect(model.Seat{Devices: []int{0, 1}, Visible: []int{2, 3, 5}})
}

func TestARejectedPortAndALapsedLeaseAreNoCertainDeath(t *testing.T) {
	for _, newLeader := range []bool{false, true} {
		w := launchedJob(t, "nodes: 1")
		w.submit("{name: k, nodes: 1}")
		firewalled := []*machine{w.addLauncher("a", "j", 1, nil), w.add("b", 0)}
		for _, m := range firewalled {
			m.gossip = model.Refuses
		}
		w.settle()
		for _, m := range firewalled {
			m.etcd = false
		}
		if newLeader {
			w.elect()
		}
		w.add("free", 0)
		w.pass(2 * restartAllowance)
		w.expect("j", api.Running, 1, "a")
		w.expect("k", api.Running, 1, "b")
	}
}

func TestANewLeaderKnowsAKilledLauncherWhenItSeesOne(t *testing.T) {
	w := launchedJob(t, "nodes: 1")
	a, spare := w.addLauncher("a", "j", 1, nil), w.addLauncher("b", "j", 1, nil)
	a.gossip = model.Silent
	w.expect("j", api.Running, 1, "a")
	a.gossip = model.Answers
	w.pass(time.Second)
	w.reach(a, false, model.Refuses)
	w.reach(spare, false, model.Refuses)
	w.now = w.now.Add(timeout)
	w.elect()
	w.pass(timeout)
	w.expect("j", api.Failed, 1, "")
}

func TestADeadLauncherIsReplacedAtOnce(t *testing.T) {
	w := newWorld(t)
	w.submit("{name: j, nodes: 2, max_restarts: 0}").Launched = true
	a, b, c := w.addLauncher("a", "j", 2, nil), w.addLauncher("b", "j", 2, nil), w.addLauncher("c", "j", 2, nil)
	w.expect("j", api.Running, 1, "a b")
	w.reach(a, false, model.Refuses)
	w.exit("j", 2, 1)
	w.expect("j", api.Running, 2, "c b")
	w.reach(b, false, model.Refuses)
	w.expect("j", api.Degraded, 2, "c b")
	w.reach(c, false, model.Refuses)
	w.expect("j", api.Failed, 2, "")
	w.pass(3 * sweepInterval)
	if len(w.state.Nodes) != 0 {
		t.Errorf("%d launchers are still on record", len(w.state.Nodes))
	}
}

func TestSilentLaunchersKeepTheirJobUntilTheirMachineAnswersWithoutThem(t *testing.T) {
	w := newWorld(t)
	job := w.submit("{name: j, nodes: 1}")
	job.Launched = true
	a := w.add("a", 2, func(o *model.Offer) { o.Launcher = &model.Launcher{Job: "j", UID: job.UID, Process: "p"} })
	w.add("elsewhere", 2)
	expect := func(deserted bool) {
		t.Helper()
		if w.expect("j", api.Running, 1, "a"); w.state.Heads["j"].Deserted != deserted {
			t.Fatalf("the head is %+v, want deserted = %v", w.state.Heads["j"], deserted)
		}
	}
	expect(false)
	w.reach(a, false, model.Silent)
	w.pass(2 * desertedAfter)
	expect(true)
	w.reach(a, true, model.Answers)
	expect(false)

	w.reach(a, false, model.Silent)
	w.add("a", 2)
	w.pass(desertedAfter / 2)
	expect(false)
	w.pass(desertedAfter)
	w.expect("j", api.Failed, 1, "")
}
