//go:build linux && cgo

package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/standin"
)

func TestAgentsOnNVML(t *testing.T) {
	t.Parallel()
	// The lease is shorter than the time for which a probe may hang.
	s := newStanding(t, rig.NewCluster(t), "--failure-timeout", "12s")
	library := standin.NVML(t)

	// A hang takes a while to be called one, so the other subtests run meanwhile.
	hanging := library.Machine(t, "gpus 2")
	hung := s.with(hanging.Env()...).Agent("hung", "--device", "gpu")
	s.form("hung", "hung", "nodes: 1")
	before := s.assignment(hung, "hung", 1)
	hanging.Set(t, "hang")
	s.must(s.Client().Undrain(t.Context(), "hung")) // has it probe now

	s.run("an old driver", func(s *standing) {
		old := standin.NVML(s.t, "nvmlDeviceGetMemoryInfo_v2", "nvmlDeviceGetGpuFabricInfo*", "nvmlEventSetWait_v2")
		s.checkGPUsAreRead(old.Machine(s.t, "gpus 3", "1 used 60000"), "old")
	})
	s.run("a new driver", func(s *standing) { s.checkGPUsAreRead(library.Machine(s.t, "gpus 3", "1 used 60000"), "new") })
	s.run("no library", (*standing).checkNoLibrary)
	s.run("two agents with the same GPUs", func(s *standing) { s.checkSameGPUs(library.Machine(s.t, "gpus 2")) })
	s.run("a fault", func(s *standing) { s.checkDeviceFault(library.Machine(s.t, "gpus 2")) })
	s.run("what is no fault", func(s *standing) { s.checkQuietUnderLoad(library.Machine(s.t, "gpus 8")) })
	s.run("coordctl env in a container", func(s *standing) { s.checkMaskTranslation(library.Machine(s.t, "gpus 4")) })

	s.run("a call that never returns", func(s *standing) {
		node := s.awaitNode("hung", "to say so", func(n api.Node) bool { return strings.Contains(strings.Join(n.Notes, "\n"), "no answer") })
		s.equal("the node", []any{node.State, len(node.Devices), node.Devices[1].Health}, []any{api.Ready, 2, device.Free})
		s.equal("its registrations", strings.Count(hung.Stderr(), "msg=registered"), 1)
		s.equal("the generation", s.AwaitJob("hung", api.Running, 1).Generation, int64(1))
		s.equal("the assignment", s.assignment(hung, "hung", 1), before)
	})
}

func (s *standing) checkGPUsAreRead(machine standin.Machine, name string) {
	s = s.with(machine.Env()...)
	agent := s.Agent(name)
	s.form(name, name, "nodes: 1, procs_per_node: 2")
	a := s.assignment(agent, name, 1)
	s.sets(a.Env, "CUDA_VISIBLE_DEVICES=0,2 CUDA_DEVICE_ORDER=PCI_BUS_ID")
	d := a.Device
	s.equal("the device", []any{d.Vendor, d.Index, d.Ordinal, d.Name, d.MemoryTotalMiB, d.TF32, d.CPUs, d.Simulated},
		[]any{device.NVIDIA, 2, 1, "Stand-in GPU", int64(81920), true, "0-3,8,63-64", false})

	var report struct {
		Devices       []device.Device
		CUDAAvailable bool `json:"cuda_available"`
	}
	s.ctlJSON(&report, "probe")
	s.equal("coordctl probe", []any{report.CUDAAvailable, report.Devices[1].Usable, report.Devices[2].Info}, []any{true, false, d.Info})
}

func (s *standing) checkNoLibrary() {
	if _, err := os.Stat("/dev/nvidiactl"); err == nil { // this machine has one, so hide it
		s = s.with("LD_LIBRARY_PATH=" + filepath.Dir(rig.File(s.t, "libnvidia-ml.so.1", "")))
	}
	agent := s.with("PATH=" + s.t.TempDir()).Agent("bare") // and no vendor's tool
	node := s.readyNode("bare")
	s.equal("its accelerators", len(node.Devices), 0)
	s.contains(strings.Join(node.Notes, "\n"), "no accelerator", "nvidia: ")
	s.contains(agent.Stderr(), "no accelerator", "nvidia: ")
	s.form("bare", "bare", "nodes: 1")
	a := s.assignment(agent, "bare", 0)
	s.equal("its worker's device", []any{a.Device.Kind, a.Backend}, []any{device.CPU, "gloo"})
}

func (s *standing) checkSameGPUs(machine standin.Machine) {
	s = s.with(machine.Env()...)
	s.Agent("same1")
	second := s.Agent("same2")
	s.submit("both", `nodes: 2, select: {names: "same[1-2]"}`)
	s.awaitReason("both", api.Waiting, "same2 has 0 of 2 usable devices (0, 1 also offered by same1)")

	s.form("one", "same1", "nodes: 1")
	s.submit("two", "nodes: 1, select: {names: same2}")
	s.awaitReason("two", api.Waiting, "0, 1 held by job one")
	s.admin().Do(s.t, "DELETE /v1/jobs/one").Expect(200)
	s.sets(s.assignment(second, "two", 0).Env, "CUDA_VISIBLE_DEVICES=0,1")
}

func (s *standing) checkDeviceFault(machine standin.Machine) {
	agent := s.with(machine.Env()...).Agent("faulty")
	s.form("faulty", "faulty", "nodes: 1")
	failed := func(n api.Node) bool { return n.Devices[1].Health == device.Failed }

	machine.Set(s.t, "gpus 2", "1 xid 79")
	d := s.awaitNode("faulty", "to have a fault", failed).Devices[1]
	s.equal("the device", []any{d.Usable, d.Reason}, []any{false, "Xid 79"})
	s.awaitReason("faulty", api.Degraded, "faulty", "Xid 79")
	s.equal("the generation that a degraded job keeps", s.assignment(agent, "faulty", 0).Generation, int64(1))
	s.contains(s.Ctl("nodes").Succeed(), "Xid 79")

	machine.Set(s.t, "gpus 2")
	s.restartAgent(agent)
	s.equal("the fault after a restart", s.readyNode("faulty").Devices[1].Reason, "Xid 79")

	s.Ctl("undrain", "faulty").Succeed()
	s.awaitNode("faulty", "to be well", func(n api.Node) bool { return !failed(n) })
	s.AwaitJob("faulty", api.Running, 1)
}

// checkQuietUnderLoad has real faults on idle GPUs mark the time: each shows that a probe has seen all that came before it.
func (s *standing) checkQuietUnderLoad(machine standin.Machine) {
	agent := s.with(machine.Env()...).Agent("loaded")
	s.form("loaded", "loaded", "nodes: 1, procs_per_node: 2")
	before := s.assignment(agent, "loaded", 0)
	etcd := s.etcd(clientv3.Config{})
	writes := func() (node, job int64) {
		found, err := etcd.Txn(s.t.Context()).Then(clientv3.OpGet("/rankcoord/nodes/loaded"), clientv3.OpGet("/rankcoord/heads/loaded")).Commit()
		s.must(err)
		return found.Responses[0].GetResponseRange().Kvs[0].Version, found.Responses[1].GetResponseRange().Kvs[0].Version
	}
	mark := func(gpu int, settings ...string) {
		machine.Set(s.t, append(settings, "gpus 8", fmt.Sprint(gpu, " xid 79"))...)
		s.awaitNode("loaded", "to have probed", func(n api.Node) bool { return n.Devices[gpu].Health == device.Failed })
	}

	mark(3)
	nodeBefore, jobBefore := writes()
	xids := []int{13, 31, 43, 45}
	for i, xid := range xids {
		// The job works its own two hard, and something else toys with the third.
		mark(4+i, fmt.Sprint("0 xid ", xid), fmt.Sprint("0 load ", 100-i), fmt.Sprint("1 used ", 70000+i), fmt.Sprint("2 load ", 10*(i+1)))
	}
	node, job := writes()
	s.equal("the writes of the node beyond the marks, and of the job", []int64{node - nodeBefore - int64(len(xids)), job - jobBefore}, []int64{0, 0})
	s.equal("the assignment", s.assignment(agent, "loaded", 0), before)
	if slices.ContainsFunc(s.readyNode("loaded").Devices[:3], func(d api.NodeDevice) bool { return d.Health != device.Free }) {
		s.t.Error("a device is busy or has failed")
	}
}

func (s *standing) checkMaskTranslation(machine standin.Machine) {
	s = s.with(machine.Env()...)
	agent := s.with("CUDA_VISIBLE_DEVICES=2,3").Agent("host")
	s.form("boxed", "host", "nodes: 1")
	env := func() *rig.Process { return s.Ctl("env", "boxed", "--agent", agent.Addr, "--local-rank", "1") }
	s.sets(s.evaluate(env().Succeed()), "CUDA_VISIBLE_DEVICES=2,3")

	// The container is the same machine, of which its cgroup withholds a part.
	machineFile, _ := strings.CutPrefix(machine.Env()[1], "STANDIN_SETTINGS=")
	settings, err := os.ReadFile(machineFile)
	s.must(err)
	s = s.with("STANDIN_SETTINGS=" + rig.File(s.t, "settings", "0 denied\n1 denied\n"+string(settings)))
	s.sets(s.evaluate(env().Succeed()), "CUDA_VISIBLE_DEVICES=0,1 LOCAL_RANK=1")
	s = s.with("STANDIN_SETTINGS=" + rig.File(s.t, "settings", "3 denied\n"+string(settings)))
	s.refused(env(), 1, s.assignment(agent, "boxed", 1).Device.UUID)
}
