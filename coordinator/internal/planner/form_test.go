package planner

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

func TestOrderOfArrivalDoesNotMatter(t *testing.T) {
	for _, order := range [][]string{{"node7", "node10", "node8"}, {"node10", "node8", "node7"}} {
		w := newWorld(t)
		w.submit("{name: j, nodes: 3}")
		for _, name := range order {
			w.expect("j", api.Waiting, 0, "")
			w.add(name, 2)
		}
		w.expect("j", api.Running, 1, "node7 node8 node10")
	}
}

func TestAWaitSaysWhoIsMissingAndWhy(t *testing.T) {
	w := newWorld(t)
	w.addAll(8, "gpu04", "gpu05", "gpu06")
	w.add("gpu07", 8).conditions = map[int]device.Health{2: device.Busy, 3: device.Busy}
	w.submit("{name: j, nodes: 4}")
	w.expectReason("j", "3 of 4 nodes: gpu07 has 6 of 8 usable devices (2, 3 busy)")

	w.submit(`{name: k, nodes: 3, select: {names: "gpu[06-09]"}}`)
	w.expectReason("k", "each of gpu[08-09] has not registered")

	w.machines["gpu07"].conditions = nil
	w.expect("j", api.Running, 1, "gpu04 gpu05 gpu06 gpu07")
	w.expectReason("k", "each of gpu[06-07] has 0 of 8 usable devices (0-7 held by job j)")
}

func TestNodesMayDifferInSize(t *testing.T) {
	w := newWorld(t)
	w.add("a", 3)
	w.add("b", 1)
	w.submit("{name: j, nodes: 2, parallel: {tp: 2}}")
	w.expect("j", api.Running, 1, "a b")
	if seats := w.seats("j"); !slices.Equal(seats[0].Devices, []int{0, 1, 2}) || seats[1].First != 3 {
		t.Errorf("the seats are %+v", seats)
	}
}

func TestOneForEachDeviceCountsTheFailedOnes(t *testing.T) {
	for spec, ranks := range map[string]int{"": 0, "procs_per_node: 3": 3, `device: "gpu:0,2"`: 2, `device: "gpu:0,1"`: 0} {
		w := newWorld(t)
		w.add("a", 4).conditions[1] = device.Failed
		w.submit("{name: j, nodes: 1, " + spec + "}")
		if w.settle(); w.state.Heads["j"].WorldSize != ranks {
			t.Errorf("with %q the head is %+v, want %d ranks", spec, w.state.Heads["j"], ranks)
		}
		if ranks == 0 {
			w.expectReason("j", "usable devices (1 failed)")
		}
	}
}

func TestANodeWithAFailedDeviceIsNoSpareAndNoNewcomer(t *testing.T) {
	w := newWorld(t)
	w.add("a", 2)
	w.add("b", 4).conditions[3] = device.Failed
	w.submit("{name: j, min_nodes: 1, max_nodes: 2, last_call: 1s, spares: 1}")
	w.pass(time.Minute)
	if w.expect("j", api.Running, 1, "a"); len(w.state.Heads["j"].Spares) != 0 {
		t.Errorf("the spares are %+v", w.state.Heads["j"].Spares)
	}
}

func TestNamedIndicesKeepTheirOrder(t *testing.T) {
	w := newWorld(t)
	w.add("a", 4)
	w.submit(`{name: j, nodes: 1, device: "gpu:3,1,0", procs_per_node: 2}`)
	w.expect("j", api.Running, 1, "a")
	if got := w.seats("j")[0].Devices; !slices.Equal(got, []int{3, 1}) {
		t.Errorf("the devices are %v", got)
	}
}

func TestAutoDoesNotFallBackToTheCPUWhenGPUsAreTaken(t *testing.T) {
	w := newWorld(t)
	w.add("cpu1", 0)
	w.add("gpu1", 2)
	w.submit("{name: first, nodes: 1}")
	w.submit("{name: second, nodes: 1}")
	w.submit("{name: third, nodes: 2, device: cpu}")
	w.expect("first", api.Running, 1, "gpu1")
	w.expect("second", api.Waiting, 0, "")
	w.expect("third", api.Running, 1, "cpu1 gpu1")
}

func TestAFailingProbeIsNotTakenForACPUMachine(t *testing.T) {
	w := newWorld(t)
	w.add("a", 0).blind = "nvidia-smi printed something unknown"
	w.submit("{name: auto, nodes: 1}")
	w.submit("{name: cpu, nodes: 1, device: cpu}")
	w.expectReason("auto", "a cannot read its devices (nvidia-smi printed something unknown)")
	w.expect("cpu", api.Running, 1, "a")
}

func TestAFreedDeviceWaitsForItsAgent(t *testing.T) {
	w := newWorld(t)
	a := w.add("a", 1)
	w.submit("{name: first, nodes: 1}")
	w.submit("{name: second, nodes: 1}")
	w.expect("first", api.Running, 1, "a")

	a.mute = true
	w.exit("first", 0, 0)
	w.expect("first", api.Succeeded, 1, "")
	w.expectReason("second", "0 being released by job first")
	a.mute = false
	w.expect("second", api.Running, 1, "a")
}

func TestTwoAgentsReportingTheSameDevicesShareThem(t *testing.T) {
	w := newWorld(t)
	a := w.add("a", 4)
	w.add("b", 0, func(o *model.Offer) { o.Devices = a.offer.Devices })
	w.submit("{name: all, nodes: 2}")
	w.expectReason("all", "b has 0 of 4 usable devices (0-3 also offered by a)")
	w.submit("{name: halves, nodes: 2, procs_per_node: 2}")
	w.expect("halves", api.Running, 1, "a b")
	if got := w.seats("halves")[1].Devices; !slices.Equal(got, []int{2, 3}) {
		t.Errorf("b has the devices %v", got)
	}
}

func TestElasticJobFormsAtTheMaximumOrAfterLastCall(t *testing.T) {
	w := newWorld(t)
	w.addAll(1, "a", "b", "c")
	w.submit("{name: j, min_nodes: 2, max_nodes: 6, last_call: 10s, parallel: {tp: 2}}")
	w.pass(9 * time.Second)
	w.expect("j", api.Waiting, 0, "")
	w.pass(time.Second)
	w.expect("j", api.Running, 1, "a b")

	w.add("d", 1)
	w.pass(5 * time.Second)
	w.add("e", 1)
	w.expect("j", api.Running, 1, "a b")
	w.add("f", 1)
	w.expect("j", api.Running, 2, "a b c d e f")
}

func TestEachPaddleRankGetsAPortOfItsOwn(t *testing.T) {
	w := newWorld(t)
	w.add("a", 8)
	ports := map[int]bool{}
	w.submit("{name: j, nodes: 1, procs_per_node: 3, framework: paddle}")
	w.submit("{name: k, nodes: 1, procs_per_node: 5, framework: paddle}")
	for _, name := range []string{"j", "k"} {
		w.expect(name, api.Running, 1, "a")
		for _, port := range append(w.seats(name)[0].Ports, w.state.Heads[name].MasterPort) {
			ports[port] = true
		}
	}
	if len(ports) != 10 {
		t.Errorf("two masters and eight ranks have the ports %v", ports)
	}
	clear(w.state.Jobs)
	if w.settle(); w.state.Nodes["a"].Orders.Extra != 0 {
		t.Errorf("with no job left the orders are %+v", w.state.Nodes["a"].Orders)
	}
}

func TestLaunchersServeTheirOwnJobInTheirPinnedOrder(t *testing.T) {
	w := newWorld(t)
	w.add("daemon", 0)
	w.submit("{name: j, nodes: 3}").Launched = true
	w.addLauncher("a", "j", 2, new(2))
	w.expectReason("j", "no launcher has node rank 0-1")
	w.addLauncher("b", "j", 1, new(0))
	w.addLauncher("c", "j", 1, new(0))
	w.expectReason("j", "no launcher has node rank 1; c has node rank 0, as b has")
	w.addLauncher("d", "j", 3, new(1))
	w.expect("j", api.Running, 1, "b d a")
	if head := w.state.Heads["j"]; head.WorldSize != 6 {
		t.Errorf("the world has %d ranks", head.WorldSize)
	}
}

func TestTheStoreStaysBounded(t *testing.T) {
	w := newWorld(t)
	w.addAll(1, "a", "z")
	w.submit("{name: long, nodes: 1}")
	for i := range finishedKept + 4 {
		name := fmt.Sprint("job", i)
		w.submit("{name: " + name + ", nodes: 1}")
		w.settle()
		w.exit(name, 0, 0)
		w.settle()
	}
	w.exit("long", 0, 0)
	w.settle()
	w.reboot("a")
	w.kill("z")
	w.pass(2 * sweepInterval)
	w.now = w.now.Add(forgetAfter)
	w.pass(3 * sweepInterval)
	s := w.state
	if len(s.Jobs) != finishedKept || len(s.Heads) != finishedKept || s.Jobs["job4"] != nil || s.Jobs["long"] == nil || len(s.Runs)+len(s.Nodes)+len(s.Offers) != 2 {
		t.Errorf("%d jobs, %d heads, %d runs, %d nodes and %d offers are left", len(s.Jobs), len(s.Heads), len(s.Runs), len(s.Nodes), len(s.Offers))
	}
}

func TestMindSporeOffAscendSaysWhatIsMissing(t *testing.T) {
	w := newWorld(t)
	w.add("a", 2)
	w.submit("{name: j, nodes: 1, framework: mindspore}")
	w.expectReason("j", "MS_SCHED")
}
