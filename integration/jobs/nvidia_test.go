//go:build linux && cgo

package jobs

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
	c := rig.NewCluster(t).WithCoordinator("--failure-timeout", "12s")
	library := standin.NVML(t)

	// A hang takes a while to be called one, so the other subtests run meanwhile.
	hanging := library.Machine(t, "gpus 2")
	hung := c.With(hanging.Env()...).Agent("hung", "--device", "gpu")
	c.Form("hung", "hung", "nodes: 1")
	before := c.Assignment(hung, "hung", 1)
	hanging.Set(t, "hang")
	c.Must(c.Client().Undrain(t.Context(), "hung")) // has it probe now

	c.Run("an old driver", func(c *rig.Cluster) {
		old := standin.NVML(c.T, "nvmlDeviceGetMemoryInfo_v2", "nvmlDeviceGetGpuFabricInfo*", "nvmlEventSetWait_v2")
		checkGPUsAreRead(c, old.Machine(c.T, "gpus 3", "1 used 60000", "1 pid 77"), "old")
	})
	c.Run("a new driver", func(c *rig.Cluster) {
		checkGPUsAreRead(c, library.Machine(c.T, "gpus 3", "1 used 60000", "1 pid 77"), "new")
	})
	c.Run("no library", checkNoLibrary)
	c.Run("two agents with the same GPUs", func(c *rig.Cluster) { checkSameGPUs(c, library.Machine(c.T, "gpus 2")) })
	c.Run("a fault", func(c *rig.Cluster) { checkDeviceFault(c, library.Machine(c.T, "gpus 2")) })
	c.Run("what is no fault", func(c *rig.Cluster) { checkQuietUnderLoad(c, library.Machine(c.T, "gpus 8")) })
	c.Run("coordctl env in a container", func(c *rig.Cluster) { checkMaskTranslation(c, library.Machine(c.T, "gpus 4")) })

	c.Run("a call that never returns", func(c *rig.Cluster) {
		node := c.AwaitNode("hung", "to say so", func(n api.Node) bool { return strings.Contains(strings.Join(n.Notes, "\n"), "no answer") })
		c.Equal("the node", []any{node.State, len(node.Devices), node.Devices[1].Health}, []any{api.Ready, 2, device.Free})
		c.Equal("its registrations", strings.Count(hung.Stderr(), "msg=registered"), 1)
		c.Equal("the generation", c.AwaitJob("hung", api.Running, 1).Generation, int64(1))
		c.Equal("the assignment", c.Assignment(hung, "hung", 1), before)
	})
}

func checkGPUsAreRead(c *rig.Cluster, machine standin.Machine, name string) {
	c = c.With(machine.Env()...)
	agent := c.Agent(name)
	c.Form(name, name, "nodes: 1, procs_per_node: 2")
	a := c.Assignment(agent, name, 1)
	c.Sets(a.Env, "CUDA_VISIBLE_DEVICES=0,2 CUDA_DEVICE_ORDER=PCI_BUS_ID")
	d := a.Device
	c.Equal("the device", []any{d.Vendor, d.Index, d.Ordinal, d.Name, d.MemoryTotalMiB, d.TF32, d.CPUs, d.Simulated},
		[]any{device.NVIDIA, 2, 1, "Stand-in GPU", int64(81920), true, "0-3,8,63-64", false})

	var report struct {
		Devices       []device.Device
		CUDAAvailable bool `json:"cuda_available"`
	}
	c.CtlJSON(&report, "probe")
	c.Equal("coordctl probe", []any{report.CUDAAvailable, report.Devices[1].Usable, report.Devices[2].Info}, []any{true, false, d.Info})
}

func checkNoLibrary(c *rig.Cluster) {
	if _, err := os.Stat("/dev/nvidiactl"); err == nil { // this machine has one, so hide it
		c = c.With("LD_LIBRARY_PATH=" + filepath.Dir(rig.File(c.T, "libnvidia-ml.so.1", "")))
	}
	agent := c.With("PATH=" + c.T.TempDir()).Agent("bare") // and no vendor's tool
	node := c.AwaitReadyNode("bare")
	c.Equal("its accelerators", len(node.Devices), 0)
	c.Contains(strings.Join(node.Notes, "\n"), "no accelerator", "nvidia: ")
	c.Contains(agent.Stderr(), "no accelerator", "nvidia: ")
	c.Form("bare", "bare", "nodes: 1")
	a := c.Assignment(agent, "bare", 0)
	c.Equal("its worker's device", []any{a.Device.Kind, a.Backend}, []any{device.CPU, "gloo"})
}

func checkSameGPUs(c *rig.Cluster, machine standin.Machine) {
	c = c.With(machine.Env()...)
	c.Agent("same1")
	second := c.Agent("same2")
	c.Submit("both", `nodes: 2, select: {names: "same[1-2]"}`)
	c.AwaitReason("both", api.Waiting, "same2 has 0 of 2 usable devices (0, 1 also offered by same1)")

	c.Form("one", "same1", "nodes: 1")
	c.Submit("two", "nodes: 1, select: {names: same2}")
	c.AwaitReason("two", api.Waiting, "0, 1 held by job one")
	c.Admin().Do(c.T, "DELETE /v1/jobs/one").Expect(200)
	c.Sets(c.Assignment(second, "two", 0).Env, "CUDA_VISIBLE_DEVICES=0,1")
}

func checkDeviceFault(c *rig.Cluster, machine standin.Machine) {
	agent := c.With(machine.Env()...).Agent("faulty")
	c.Form("faulty", "faulty", "nodes: 1")
	failed := func(n api.Node) bool { return n.Devices[1].Health == device.Failed }

	machine.Set(c.T, "gpus 2", "1 xid 79")
	d := c.AwaitNode("faulty", "to have a fault", failed).Devices[1]
	c.Equal("the device", []any{d.Usable, d.Reason}, []any{false, "Xid 79"})
	c.AwaitReason("faulty", api.Degraded, "faulty", "Xid 79")
	c.Equal("the generation that a degraded job keeps", c.Assignment(agent, "faulty", 0).Generation, int64(1))
	c.Contains(c.Ctl("nodes").Succeed(), "Xid 79")

	machine.Set(c.T, "gpus 2")
	c.RestartAgent(agent)
	c.Equal("the fault after a restart", c.AwaitReadyNode("faulty").Devices[1].Reason, "Xid 79")

	c.Ctl("undrain", "faulty").Succeed()
	c.AwaitNode("faulty", "to be well", func(n api.Node) bool { return !failed(n) })
	c.AwaitJob("faulty", api.Running, 1)
}

// checkQuietUnderLoad has real faults on idle GPUs mark the time: each shows that a probe has seen all that came before it.
func checkQuietUnderLoad(c *rig.Cluster, machine standin.Machine) {
	agent := c.With(machine.Env()...).Agent("loaded")
	c.Form("loaded", "loaded", "nodes: 1, procs_per_node: 2")
	before := c.Assignment(agent, "loaded", 0)
	etcd := c.Etcd(clientv3.Config{})
	writes := func() (node, job int64) {
		found, err := etcd.Txn(c.T.Context()).Then(clientv3.OpGet("/rankcoord/nodes/loaded"), clientv3.OpGet("/rankcoord/heads/loaded")).Commit()
		c.Must(err)
		return found.Responses[0].GetResponseRange().Kvs[0].Version, found.Responses[1].GetResponseRange().Kvs[0].Version
	}
	mark := func(gpu int, settings ...string) {
		machine.Set(c.T, append(settings, "gpus 8", fmt.Sprint(gpu, " xid 79"))...)
		c.AwaitNode("loaded", "to have probed", func(n api.Node) bool { return n.Devices[gpu].Health == device.Failed })
	}

	mark(3)
	nodeBefore, jobBefore := writes()
	xids := []int{13, 31, 43, 45}
	for i, xid := range xids {
		// The job works its own two hard, and something else toys with the third.
		mark(4+i, fmt.Sprint("0 xid ", xid), fmt.Sprint("0 load ", 100-i), fmt.Sprint("1 used ", 70000+i), fmt.Sprint("2 load ", 10*(i+1)))
	}
	node, job := writes()
	c.Equal("the writes of the node beyond the marks, and of the job", []int64{node - nodeBefore - int64(len(xids)), job - jobBefore}, []int64{0, 0})
	c.Equal("the assignment", c.Assignment(agent, "loaded", 0), before)
	if slices.ContainsFunc(c.AwaitReadyNode("loaded").Devices[:3], func(d api.NodeDevice) bool { return d.Health != device.Free }) {
		c.T.Error("a device is busy or has failed")
	}
}

func checkMaskTranslation(c *rig.Cluster, machine standin.Machine) {
	c = c.With(machine.Env()...)
	agent := c.With("CUDA_VISIBLE_DEVICES=2,3").Agent("host")
	c.Form("boxed", "host", "nodes: 1")
	env := func() *rig.Process { return c.Ctl("env", "boxed", "--agent", agent.Addr, "--local-rank", "1") }
	c.Sets(c.Evaluate(env().Succeed()), "CUDA_VISIBLE_DEVICES=2,3")

	// The container is the same machine, of which its cgroup withholds a part.
	machineFile, _ := strings.CutPrefix(machine.Env()[1], "STANDIN_SETTINGS=")
	settings, err := os.ReadFile(machineFile)
	c.Must(err)
	c = c.With("STANDIN_SETTINGS=" + rig.File(c.T, "settings", "0 denied\n1 denied\n"+string(settings)))
	c.Sets(c.Evaluate(env().Succeed()), "CUDA_VISIBLE_DEVICES=0,1 LOCAL_RANK=1")
	c = c.With("STANDIN_SETTINGS=" + rig.File(c.T, "settings", "3 denied\n"+string(settings)))
	c.Refused(env(), 1, c.Assignment(agent, "boxed", 1).Device.UUID)
}
