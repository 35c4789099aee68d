//go:build linux

package jobs

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/integration/internal/wire"
)

func TestSubmittedJobs(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t).WithCoordinator()
	c.Run("share a node but no device", checkSharing)
	c.Run("take unequal nodes", checkUnequalNodes)
	c.Run("choose their devices", checkDeviceChoice)
	c.Run("have a master port", checkMasterPort)
	c.Run("run out of restarts", checkMaxRestarts)
	c.Run("say why they wait", checkReasons)
	c.Run("have their framework's variables", checkFrameworkVariables)
	c.Run("are not changed by bad input", checkBadInput)
	c.Run("stay with the first agent of a name", checkNameClash)
}

func checkSharing(c *rig.Cluster) {
	agent := c.Agent("shared", "--simulate", "gpu=4")
	for _, job := range []struct{ name, mask string }{{"left", "0,1"}, {"right", "2,3"}} {
		c.Form(job.name, "shared", "nodes: 1, procs_per_node: 2")
		a := c.Assignment(agent, job.name, 1)
		c.Equal("the mask and ordinal", []any{a.Env["CUDA_VISIBLE_DEVICES"], a.Device.Ordinal}, []any{job.mask, 1})
	}
	if port := c.Assignment(agent, "left", 0).MasterPort; port == c.Assignment(agent, "right", 0).MasterPort {
		c.T.Errorf("both jobs have master port %d", port)
	}

	c.Submit("third", "nodes: 1, procs_per_node: 2, select: {names: shared}")
	c.AwaitReason("third", api.Waiting, "shared has 0 of 2 usable devices", "0, 1 held by job left", "2, 3 held by job right")
	c.Exit(agent, "right", 1, 0, 0)
	c.Exit(agent, "right", 1, 0, 0) // which is not the second rank's report
	c.Assignment(agent, "right", 1)
	c.Exit(agent, "right", 1, 1, 0)
	c.AwaitJob("right", api.Succeeded, 1)
	c.Sets(c.Assignment(agent, "third", 0).Env, "CUDA_VISIBLE_DEVICES=2,3")
	for _, server := range []wire.Caller{c.Worker(agent), c.Admin()} {
		server.Do(c.T, "GET /v1/jobs/right/assignment?rank=0&wait=90s").Expect(410, "succeeded")
	}

	// Until the agent knows that a job is gone, it may still hand the job's devices to a worker.
	agent.Signal(syscall.SIGSTOP)
	c.Admin().Do(c.T, "DELETE /v1/jobs/left").Expect(200)
	c.Submit("fourth", "nodes: 1, procs_per_node: 2, select: {names: shared}")
	c.AwaitReason("fourth", api.Waiting, "0 of 1 node: shared ")
	agent.Signal(syscall.SIGCONT)
	c.Sets(c.Assignment(agent, "fourth", 0).Env, "CUDA_VISIBLE_DEVICES=0,1")
	c.Worker(agent).Do(c.T, "GET /v1/jobs/left/assignment?local_rank=0").Expect(404)
}

func checkUnequalNodes(c *rig.Cluster) {
	c.Agent("mixed1", "--simulate", "gpu=8", "--label", "pool=other")
	small := c.Agent("mixed2", "--simulate", "gpu=1", "--label", "pool=mixed")
	large := c.Agent("mixed3", "--simulate", "gpu=3", "--label", "pool=mixed")
	c.Submit("mixed", "nodes: 2, select: {labels: {pool: mixed}}, parallel: {tp: 2}")
	c.Sets(c.Assignment(small, "mixed", 0).Env, "RANK=0 WORLD_SIZE=4 LOCAL_WORLD_SIZE=1 NODE_RANK=0")
	c.Sets(c.Assignment(large, "mixed", 2).Env, "RANK=3 WORLD_SIZE=4 LOCAL_WORLD_SIZE=3 NODE_RANK=1")
	c.Worker(small).Do(c.T, "GET /v1/jobs/mixed/assignment?local_rank=1").Expect(400, "mixed2")
	c.Admin().Do(c.T, "GET /v1/jobs/mixed/assignment?local_rank=0&node=mixed1").Expect(503, "mixed1")
}

func checkDeviceChoice(c *rig.Cluster) {
	agent := c.With("CUDA_VISIBLE_DEVICES=1,2,3,4,5,6,7,8").Agent("choice", "--simulate", "gpu=10")
	devices := c.AwaitReadyNode("choice").Devices

	c.Form("named", "choice", `nodes: 1, device: "GPU:8,6"`)
	a := c.Assignment(agent, "named", 1)
	c.Equal("named devices", []any{a.Env["CUDA_VISIBLE_DEVICES"], a.Device.Index, a.Device.Ordinal, a.WorldSize}, []any{"8,6", 6, 1, 2})

	c.Form("pairs", "choice", "nodes: 1, procs_per_node: 2, devices_per_proc: 2")
	a = c.Assignment(agent, "pairs", 1)
	c.Equal("two devices each", []any{a.Env["CUDA_VISIBLE_DEVICES"], a.Device.Index, a.Device.Ordinal, a.SecondaryDevice.Index, a.SecondaryDevice.Ordinal},
		[]any{"1,2,3,4", 3, 2, 4, 3})

	c.Form("uuids", "choice", "nodes: 1, procs_per_node: 2, device_ids: uuid")
	a = c.Assignment(agent, "uuids", 1)
	c.Equal("a mask of UUIDs", []any{a.Env["CUDA_VISIBLE_DEVICES"], a.Device.UUID, a.Device.Ordinal},
		[]any{devices[4].UUID + "," + devices[6].UUID, devices[6].UUID, 1})

	c.Form("processor", "choice", "nodes: 1, device: cpu")
	a = c.Assignment(agent, "processor", 0)
	c.Equal("a job on the CPU", []any{string(a.Device.Kind), a.Backend, a.WorldSize}, []any{"cpu", "gloo", 1})

	c.Submit("hidden", `nodes: 1, device: "gpu:0", select: {names: choice}`)
	c.AwaitReason("hidden", api.Waiting, "choice has no gpu 0")
}

func checkMasterPort(c *rig.Cluster) {
	first := rig.Ports(c.T)
	agent := c.Agent("master", "--device", "cpu", "--port-range", fmt.Sprintf("%d-%d", first, first+3))
	c.Form("ported", "master", "nodes: 1")
	previous := 0
	for generation := range 6 { // more than the range has ports
		a := wire.Decode[api.Assignment](c.Worker(agent).Do(c.T, fmt.Sprint("GET /v1/jobs/ported/assignment?local_rank=0&wait=90s&after=", generation)))
		if a.MasterPort < first || a.MasterPort > first+3 || a.MasterPort == previous {
			c.T.Fatalf("generation %d has port %d after %d, with a range from %d", a.Generation, a.MasterPort, previous, first)
		}
		previous = a.MasterPort

		socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
		c.Must(err)
		if err := syscall.Bind(socket, &syscall.SockaddrInet4{Port: a.MasterPort, Addr: [4]byte{127, 0, 0, 1}}); !errors.Is(err, syscall.EADDRINUSE) {
			c.T.Errorf("port %d is not held: binding it gives %v", a.MasterPort, err)
		}
		c.Must(syscall.Close(socket))
		store, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", a.MasterPort)) // with SO_REUSEADDR, as rank 0 does
		c.Must(err)
		c.Must(store.Close())
		c.Must(c.Client().Restart(c.T.Context(), api.JobRef{Name: "ported"}, a.Generation))
	}
}

func checkMaxRestarts(c *rig.Cluster) {
	agent := c.Agent("frail", "--simulate", "gpu=2")
	c.Form("frail", "frail", "nodes: 1, max_restarts: 1")
	c.Assignment(agent, "frail", 0)
	c.Exit(agent, "frail", 1, 1, 3)
	c.Exit(agent, "frail", 1, 0, 4) // of the same fault
	c.Sets(c.Assignment(agent, "frail", 1).Env, "COORD_GENERATION=2 TORCHELASTIC_RESTART_COUNT=1 TORCHELASTIC_MAX_RESTARTS=1")
	c.Exit(agent, "frail", 1, 1, 3) // repeated, late
	c.Exit(agent, "frail", 2, 0, 7)
	c.Equal("the last generation", c.AwaitReason("frail", api.Failed, "rank 0 on frail exited with status 7").Generation, int64(2))
	c.Worker(agent).Do(c.T, "GET /v1/jobs/frail/assignment?local_rank=0&wait=90s").Expect(410, "status 7")
	c.Form("sturdy", "frail", "nodes: 1") // on the devices that it has freed
}

func checkReasons(c *rig.Cluster) {
	c.Agent("gpu06", "--simulate", "gpu=8")
	conditions := rig.File(c.T, "conditions", "2 busy\n3 busy\n")
	busy := c.Agent("gpu07", "--simulate", "gpu=8,conditions="+conditions)
	c.Agent("gpu08", "--simulate", "npu=2")
	c.Submit("why", `nodes: 4, device: gpu, select: {names: "gpu[06-09]"}`)
	reasons := []string{"1 of 4 nodes: ", "gpu07 has 6 of 8 usable devices (2, 3 busy)", "gpu08 has no gpu", "gpu09 has not registered"}
	c.AwaitReason("why", api.Waiting, reasons...)
	c.Worker(busy).Do(c.T, "GET /v1/jobs/why/assignment?local_rank=0").Expect(503, reasons...)
	c.Admin().Do(c.T, "GET /v1/jobs/why/groups").Expect(503, reasons...)

	c.Submit("odd", "nodes: 1, parallel: {tp: 3}, select: {names: gpu06}")
	c.AwaitReason("odd", api.Waiting, "gpu06", "8", "3")

	c.Form("pushy", "gpu07", "nodes: 1, allow_busy: true")
	c.Sets(c.Assignment(busy, "pushy", 0).Env, "WORLD_SIZE=8")
}

func checkFrameworkVariables(c *rig.Cluster) {
	c.Agent("npu1", "--simulate", "npu=6")
	agent := c.Agent("npu2", "--simulate", "npu=6")
	second := func(framework string) api.Assignment {
		c.Form(framework, "npu[1-2]", "nodes: 2, procs_per_node: 2, framework: "+framework)
		a := c.Assignment(agent, framework, 1)
		c.Equal("the coordinator's answer", wire.Decode[api.Assignment](c.Admin().Do(c.T, "GET /v1/jobs/"+framework+"/assignment?rank=3")), a)
		c.Sets(a.Env, "RANK=3 RANK_ID=3 WORLD_SIZE=4 LOCAL_RANK=1")
		return a
	}

	a := second("paddle")
	c.Sets(a.Env, fmt.Sprint(`PADDLE_TRAINER_ID=3 PADDLE_TRAINERS_NUM=4 PADDLE_RANK_IN_NODE=1 PADDLE_NNODES=2 PADDLE_GLOBAL_RANK=3 PADDLE_GLOBAL_SIZE=4
		PADDLE_LOCAL_RANK=1 PADDLE_LOCAL_SIZE=2 FLAGS_selected_npus=1 ASCEND_RT_VISIBLE_DEVICES=0,1 PADDLE_MASTER=127.0.0.1:`, a.MasterPort))
	c.Sets(a.EnvDefaults, "FLAGS_npu_jit_compile=0 FLAGS_allocator_strategy=auto_growth")
	endpoints, taken := strings.Split(a.Env["PADDLE_TRAINER_ENDPOINTS"], ","), map[string]bool{a.Env["PADDLE_MASTER"]: true}
	for _, endpoint := range endpoints {
		taken[endpoint] = true
	}
	c.Equal("the distinct ports, and the last endpoint", []any{len(taken), endpoints[len(endpoints)-1]}, []any{5, a.Env["PADDLE_CURRENT_ENDPOINT"]})

	a = second("mindspore")
	c.Sets(a.Env, "RANK_SIZE=4 DEVICE_ID=1 ASCEND_RT_VISIBLE_DEVICES=2,3")
	table, err := os.ReadFile(a.Env["RANK_TABLE_FILE"])
	c.Must(err)
	c.Contains(strings.Join(strings.Fields(string(table)), ""), `"status":"completed"`, `"server_count":"2"`, `"server_id":"npu1"`,
		fmt.Sprintf(`{"device_id":"3","device_ip":%q,"rank_id":"3"}`, a.Device.IP))
	c.Equal("coordctl export ranktable", c.Ctl("export", "ranktable", "mindspore").Succeed(), string(table))

	a = second("jax")
	c.Sets(a.Env, fmt.Sprint("JAX_PROCESS_ID=3 JAX_NUM_PROCESSES=4 JAX_LOCAL_DEVICE_IDS=1 JAX_COORDINATOR_ADDRESS=127.0.0.1:", a.MasterPort))
}

func TestAgentsFetchOnlyWhatTheirFrameworkNeeds(t *testing.T) {
	t.Parallel()
	c := rig.NewOpenCluster(t).WithCoordinator()
	agents := []*rig.Server{c.Agent("npu1", "--simulate", "npu=3"), c.Agent("npu2", "--simulate", "npu=3")}
	for _, framework := range []string{"torch", "paddle", "mindspore"} {
		c.Form(framework, "npu[1-2]", "nodes: 2, procs_per_node: 1, framework: "+framework)
		for _, agent := range agents {
			c.Assignment(agent, framework, 0)
		}
	}
	var fetched []string
	for line := range strings.Lines(wire.Caller{URL: "http://" + c.Coordd.Addr}.Do(t, "GET /metrics").Body) {
		if _, count, found := strings.Cut(strings.TrimSpace(line), `route="GET /v1/jobs/{job}/plan`); found && !strings.HasSuffix(count, " 0") {
			fetched = append(fetched, count)
		}
	}
	c.Equal("the requests for plans and their parts", fetched, []string{`/endpoints",status="200"} 2`, `/rank-table",status="200"} 2`})
}

func checkBadInput(c *rig.Cluster) {
	agent := c.Agent("steady", "--simulate", "gpu=2")
	job := c.Form("steady", "steady", "nodes: 1")
	before := c.Assignment(agent, "steady", 0)

	for _, bad := range []struct {
		body     string
		status   int
		fragment string
	}{
		{"", 400, ""},
		{"nodes: [", 400, ""},
		{"name: bad", 400, "nodes"},
		{"name: other\nnodes: 1", 400, "other"},
		{"nodes: 1\nprocs_per_nod: 2", 400, "procs_per_node"},
		{"nodes: 1\nnodes: 2", 400, "nodes"},
		{"nodes: -1", 400, "nodes"},
		{"nodes: 65537", 400, "65"},
		{"nodes: 65536\nprocs_per_node: 17", 400, "048"},
		{"nodes: 2\nprocs_per_node: 4\nparallel: {tp: 3}", 400, "3"},
		{"nodes: 1\ndevice: tpu", 400, "tpu"},
		{"nodes: 1\nframework: caffe", 400, "mindspore"},
		{"nodes: 1\nenv: {RANK: 5}", 400, "RANK"},
		{"nodes: 1\nenv: {\"A;B\": 5}", 400, "A;B"},
		{"nodes: 1\nselect: {names: \"n[1-999999999999]\"}", 400, "select"},
		{"nodes: 1\n#" + strings.Repeat("x", api.MaxBodyBytes), 413, "1 MiB"},
	} {
		c.Admin().Do(c.T, "PUT /v1/jobs/bad", bad.body).Expect(bad.status, bad.fragment)
	}
	c.Refused(c.Ctl("submit", rig.File(c.T, "job.yaml", "name: bad\nnodez: 1\n")), 2, "job.yaml:2", "nodes")
	c.Admin().Do(c.T, "GET /v1/jobs/bad").Expect(404, "bad")
	c.Admin().Do(c.T, "PUT /v1/jobs/a%2Fb", "nodes: 1").Expect(400)
	c.Admin().Do(c.T, "PUT /v1/jobs/steady", "nodes: 1\nselect: {names: steady}\nframework: jax").Expect(409, "framework")
	c.Admin().Do(c.T, "PUT /v1/jobs/steady", `{"select": {"names": "steady"}, "nodes": 1}`).Expect(200, job.UID)
	c.Admin().Do(c.T, "DELETE /v1/jobs/steady?uid=0123").Expect(410)
	c.Admin().Do(c.T, "POST /v1/jobs/steady/restart?generation=2").Expect(409, "generation 1")
	c.Admin().Do(c.T, "POST /v1/jobs/steady/restart?generation=1&uid=0123").Expect(410)
	c.Admin().Do(c.T, "PUT /v1/nodes/nobody/drain").Expect(404, "nobody")

	for _, server := range []wire.Caller{c.Worker(agent), c.Admin()} {
		for _, query := range []string{"", "rank=-1", "rank=2", "rank=x", "rank=0&local_rank=0", "rank=0&wait=soon", "rank=0&format=xml", "rank=0&rnak=1"} {
			server.Do(c.T, "GET /v1/jobs/steady/assignment?"+query).Expect(400)
		}
		for query, status := range map[string]int{
			"generation=1&rank=0": 400, "generation=1&rank=2&status=1": 400, "generation=1&rank=-1&status=1": 400,
			"generation=2&rank=0&status=1": 409, "generation=1&rank=0&status=1&uid=0123": 410,
		} {
			server.Do(c.T, "POST /v1/jobs/steady/exit?"+query).Expect(status)
		}
		server.Do(c.T, "POST /v1/jobs/steady/exit?generation=1&rank=0&status=1", strings.Repeat(" ", api.MaxBodyBytes+1)).Expect(413)
		server.Do(c.T, "GET /v1/jobs/steady/exit?generation=1&rank=0&status=1").Expect(405)
		server.Do(c.T, "GET /v1/jobs/steady/groups?rank=2").Expect(400)
		server.Do(c.T, "GET /v2/jobs").Expect(404)
		c.Equal("the assignment", wire.Decode[api.Assignment](server.Do(c.T, "GET /v1/jobs/steady/assignment?rank=0")), before)
	}
}

func checkNameClash(c *rig.Cluster) {
	first := c.Agent("twin", "--simulate", "gpu=2")
	c.Form("twin", "twin", "nodes: 1")
	before := c.Assignment(first, "twin", 0)

	second := c.StartAgent("twin", "--simulate", "gpu=4")
	second.Await("another --name")
	c.Worker(second).Do(c.T, "GET /readyz").Expect(503)
	c.Worker(second).Do(c.T, "GET /v1/jobs/twin/assignment?local_rank=0").Expect(503)
	c.Refused(c.Start("coord-agent", "--name", "twin", "--listen", rig.Addr(c.T), "--data-dir", first.DataDir), 1, "another agent is using")

	c.Equal("the node's devices", len(c.AwaitReadyNode("twin").Devices), 2)
	c.Equal("the assignment", c.Assignment(first, "twin", 0), before)
}
