//go:build linux && system

package deploy

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/docker"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// composeOverride keeps the first generation running, and gives one worker fewer cores than its agent has.
const composeOverride = `
services:
  worker1: &endless {environment: {DEMO_SECONDS: infinity}}
  worker2: *endless
  worker3: *endless
  worker4: {<<: *endless, cpus: 1}
`

func testCompose(t *testing.T, engine *docker.Engine) {
	t.Parallel()
	override := rig.File(t, "override.yml", composeOverride)
	compose := func(args ...string) string {
		t.Helper()
		return engine.Run(t, append([]string{"docker-compose", "--file", "docker-compose.yml", "--file", override}, args...)...)
	}
	awaitRanks := func(generation int) {
		t.Helper()
		master := composeAddress(t, engine, "agent1")
		for rank := range 4 {
			engine.AwaitOutput(t, composeContainer(fmt.Sprint("worker", rank+1)),
				fmt.Sprintf("generation %d: rank %d of 4 on node%d, GPU 0, master %s:", generation, rank, rank+1, master))
		}
	}

	compose("up", "--build", "--detach")
	awaitRanks(1)
	engine.AwaitOutput(t, composeContainer("worker4"), ", threads 1")

	engine.Crash(t, composeContainer("worker2"))
	awaitRanks(2)
	for i, restarts := range []int{0, 1, 0, 0} {
		worker, want := composeContainer(fmt.Sprint("worker", i+1)), fmt.Sprintf("exited with 0 after %d restarts", restarts)
		rig.Eventually(t, worker+" to have "+want, func() error {
			if got := engine.Inspect(t, worker, "{{.State.Status}} with {{.State.ExitCode}} after {{.RestartCount}} restarts"); got != want {
				return fmt.Errorf("it is %s", got)
			}
			return nil
		})
	}
	checkSucceeded(t, compose("exec", "coordd2", "coordctl", "status", "demo", "--output=json"), 2)

	checkEtcdTakesOnlyItsCertificate(t, engine)

	// A second `up` must not lock the cluster out of its own data.
	credentials := func() string { return compose("exec", "coordd1", "sh", "-c", "sha256sum /etc/rankcoord/*") }
	before := credentials()
	engine.Run(t, "docker", "start", "--attach", composeContainer("credentials"))
	if credentials() != before {
		t.Error("running the credentials service again changed them")
	}

	if !t.Failed() {
		compose("down", "--volumes")
	}
}

func composeContainer(service string) string { return "rankcoord-" + service + "-1" }

func composeAddress(t *testing.T, engine *docker.Engine, service string) string {
	return engine.Inspect(t, composeContainer(service), "{{.NetworkSettings.Networks.rankcoord_default.IPAddress}}")
}

// checkSucceeded reads the JSON of `coordctl status`.
func checkSucceeded(t *testing.T, status string, generation int64) {
	t.Helper()
	var job api.Job
	rig.Must(t, json.Unmarshal([]byte(status), &job))
	if job.State != api.Succeeded || job.Generation != generation {
		t.Errorf("the job is %s in generation %d, want it to have succeeded in %d: %s", job.State, job.Generation, generation, job.Reason)
	}
}

// checkEtcdTakesOnlyItsCertificate asks from Docker's host, which reaches every container.
func checkEtcdTakesOnlyItsCertificate(t *testing.T, engine *docker.Engine) {
	pair := rig.File(t, "etcd.pem", engine.Run(t, "docker", "exec", composeContainer("coordd1"), "cat", "/etc/rankcoord/etcd.crt", "/etc/rankcoord/etcd.key"))
	address := composeAddress(t, engine, "etcd1")
	answers := func(scheme string, port int, flags ...string) bool {
		url := fmt.Sprintf("%s://%s:%d/version", scheme, address, port)
		body, err := engine.Program(append([]string{"curl", "--insecure", "--max-time", "60", url}, flags...)...).Output(t)
		return err == nil && strings.Contains(body, "etcdserver")
	}
	if !answers("https", 2379, "--cert", pair) {
		t.Error("etcd does not answer a client that has the certificate")
	}
	for _, port := range []int{2379, 2380} {
		if answers("https", port) || answers("http", port) {
			t.Errorf("etcd answers at port %d with no certificate", port)
		}
	}
}

func TestSystemComposeOverrideGivesEachAgentARealGPU(t *testing.T) {
	var config struct {
		Services map[string]struct {
			Environment map[string]string
			Ports       []any
			ShmSize     json.Number `json:"shm_size"`
			Deploy      struct {
				Resources struct {
					Reservations struct {
						Devices []struct {
							IDs []string `json:"device_ids"`
						}
					}
				}
			}
		}
	}
	merged := rig.Tool(t, rig.Root(), "docker-compose", "--file", "docker-compose.yml", "--file", "docker-compose.gpu.yml", "config", "--format", "json")
	rig.Must(t, json.Unmarshal([]byte(merged), &config))
	for name, service := range config.Services {
		if len(service.Ports) > 0 {
			t.Errorf("%s publishes %v", name, service.Ports)
		}
	}
	for gpu := range 4 {
		agent, worker := fmt.Sprint("agent", gpu+1), fmt.Sprint("worker", gpu+1)
		for _, name := range []string{agent, worker} {
			devices := config.Services[name].Deploy.Resources.Reservations.Devices
			if len(devices) != 1 || !slices.Equal(devices[0].IDs, []string{fmt.Sprint(gpu)}) {
				t.Errorf("%s has the devices %v, want GPU %d", name, devices, gpu)
			}
		}
		if simulated := config.Services[agent].Environment["COORD_SIMULATE"]; simulated != "" {
			t.Errorf("%s still simulates %s", agent, simulated)
		}
		if size, _ := config.Services[worker].ShmSize.Int64(); size < 1<<30 {
			t.Errorf("%s has %d bytes in /dev/shm, where NCCL wants a gigabyte", worker, size)
		}
	}
}
