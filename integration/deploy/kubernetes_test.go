//go:build linux && system

package deploy

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/docker"
	"github.com/rankcoord/rankcoord/integration/internal/kube"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/internal/trust"
)

const (
	chart = "configs/kubernetes/rankcoord"
	// The namespace is not the docs', so that a name that does not follow the release's would show.
	serviceNamespace = "ranks"
	agentPods        = "app.kubernetes.io/name=coord-agent"
)

// kubernetes is a cluster with a node that has no GPU, and three of 8, two of them in the example's pool.
type kubernetes struct {
	*kube.Cluster
	t         *testing.T
	engine    *docker.Engine
	addresses map[string]string
	coordd    *kube.Pod
}

func testKubernetes(t *testing.T, engine *docker.Engine) {
	t.Parallel()
	k := &kubernetes{Cluster: kube.Start(t, engine), t: t, engine: engine, addresses: map[string]string{}}
	k.AddNode("cpu1", 0, nil)
	for name, pool := range map[string]string{"gpu1": "other", "gpu2": "example", "gpu3": "example"} {
		k.addresses[name] = k.AddNode(name, 8, map[string]string{"pool": pool, "fabric.topograph.run/tier-0": "leaf-" + pool, "nvidia.com/gpu.present": "true"})
	}
	k.Apply("default", "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: nvidia}, handler: nvidia}")

	agents := k.installChart()
	k.changeDriver(agents[1])
	k.runExampleJob()
	k.replaceAWorkersPod()
	k.runJobSet()
}

func (k *kubernetes) addNamespace(name, standard, secret string) {
	k.Apply(name, fmt.Sprintf(`
{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {pod-security.kubernetes.io/enforce: %s}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: {secret: %q}}`, name, standard, secret, trust.Generate()))
}

func (k *kubernetes) start(namespace, selector string, n int) []*kube.Pod {
	k.t.Helper()
	pods := k.AwaitPending(namespace, selector, n)
	for _, pod := range pods {
		pod.Start()
	}
	return pods
}

func (k *kubernetes) coordctl(args ...string) string {
	return k.engine.Run(k.t, append([]string{"docker", "exec", k.coordd.Container, "coordctl", "--output=json"}, args...)...)
}

func (k *kubernetes) installChart() (agents []*kube.Pod) {
	k.addNamespace(serviceNamespace, "privileged", "rankcoord")
	for i := range 3 {
		k.Apply("default", fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk%d},
  spec: {capacity: {storage: 8Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /disk%[1]d}}}`, i))
	}
	k.Run("", "helm", "install", "rankcoord", chart, "--namespace", serviceNamespace)
	// The other side of each condition in the templates.
	k.Run(k.Run("", "helm", "template", chart, "--set", "agent.gpuOperator=false,coordd.replicas=5,coordd.storageClassName=fast"),
		"kubectl", "create", "--dry-run=server", "--validate=strict", "--filename=-")

	coordinators := k.start(serviceNamespace, "app.kubernetes.io/name=coordd", 3)
	agents = k.start(serviceNamespace, agentPods, 3)
	for _, pod := range slices.Concat(coordinators, agents) {
		pod.AwaitReady()
	}
	k.coordd = coordinators[0]

	var list struct{ Nodes []api.Node }
	rig.Must(k.t, json.Unmarshal([]byte(k.coordctl("nodes")), &list))
	if nodes := list.Nodes; len(nodes) != 3 || !slices.Equal(nodes[2].Topology, []string{"leaf-example"}) {
		k.t.Errorf("the nodes are %+v, want three, and gpu3 under leaf-example", nodes)
	}
	return agents
}

// changeDriver does to a node's label what the GPU Operator does, which must take the agent away and bring it back.
func (k *kubernetes) changeDriver(agent *kube.Pod) {
	label := func(value string) {
		k.Run("", "kubectl", "label", "node", agent.Spec.NodeName, "--overwrite", "nvidia.com/gpu.deploy.client="+value)
	}
	label("paused-for-driver-upgrade")
	agent.Terminate()
	label("true")
	k.start(serviceNamespace, agentPods, 1)[0].AwaitReady()
}

// startJob starts the example's pods, with some of its values replaced.
func (k *kubernetes) startJob(name, values string) (workers []*kube.Pod) {
	k.Apply(serviceNamespace, k.Run(values, "helm", "template", chart, "--namespace", serviceNamespace,
		"--values", "configs/kubernetes/example-job.yaml", "--values=-", "--show-only=templates/job.yaml"))
	workers = k.start(serviceNamespace, "job-name="+name+"-workers", 2)
	k.awaitSuccess(serviceNamespace, name+"-submit", k.start(serviceNamespace, "job-name="+name+"-submit", 1))
	return workers
}

func (k *kubernetes) awaitSuccess(namespace, job string, pods []*kube.Pod) {
	k.t.Helper()
	for _, pod := range pods {
		if status := pod.Wait(); status != 0 {
			k.t.Fatalf("%s exited with %d", pod.Container, status)
		}
	}
	k.Run("", "kubectl", "wait", "--namespace", namespace, "job", job, "--for=condition=Complete", "--timeout", rig.Patience.String())
}

// awaitRanks waits for a line from each pod's 8 workers. format takes the rank and the local rank.
func (k *kubernetes) awaitRanks(pods []*kube.Pod, format string) {
	k.t.Helper()
	for i, pod := range pods {
		var lines []string
		for gpu := range 8 {
			lines = append(lines, fmt.Sprintf(format, 8*i+gpu, gpu))
		}
		k.engine.AwaitOutput(k.t, pod.Container, lines...)
	}
}

func (k *kubernetes) runExampleJob() {
	workers := k.startJob("example", "")
	k.awaitSuccess(serviceNamespace, "example-workers", workers)
	k.awaitRanks(workers, "rank %d of 16, GPU %d, master "+k.addresses["gpu2"]+":")
	checkSucceeded(k.t, k.coordctl("status", "example"), 1)
}

// evictedJob's first generation runs until it is told to stop.
const evictedJob = `
job:
  spec: {name: evicted}
  command:
    - sh
    - -c
    - |
      trap 'echo "rank $RANK, GPU $LOCAL_RANK got SIGTERM"; exit 143' TERM
      head -c $((LOCAL_RANK ? 1 : 65))M /dev/zero >/dev/shm/$RANK || exit
      echo "rank $RANK, GPU $LOCAL_RANK in generation $COORD_GENERATION"
      [ $COORD_GENERATION -gt 1 ] || { sleep infinity & wait; }
`

func (k *kubernetes) replaceAWorkersPod() {
	workers := k.startJob("evicted", evictedJob)
	k.awaitRanks(workers, "rank %d, GPU %d in generation 1")

	k.Run("", "kubectl", "delete", "pod", "--namespace", serviceNamespace, workers[1].Metadata.Name, "--wait=false")
	workers[1].Terminate()
	k.awaitRanks(workers, "rank %d, GPU %d got SIGTERM")

	workers[1] = k.start(serviceNamespace, "job-name=evicted-workers", 1)[0]
	k.awaitSuccess(serviceNamespace, "evicted-workers", workers)
	k.awaitRanks(workers, "rank %d, GPU %d in generation 2")
	checkSucceeded(k.t, k.coordctl("status", "evicted"), 2)
}

// runJobSet has JobSet's own schema judge the example. Its controller is not here,
// so the test makes the Job that it would, with its name and subdomain.
func (k *kubernetes) runJobSet() {
	const namespace = "team"
	k.Apply("default", rig.Text(k.t, os.Getenv("COORD_TEST_JOBSET")))
	rig.Eventually(k.t, "JobSets to be served", func() error {
		_, err := k.Try("", "kubectl", "get", "jobsets")
		return err
	})
	k.addNamespace(namespace, "restricted", "train")
	k.Apply(namespace, rig.Text(k.t, rig.Root("configs/kubernetes/jobset.yaml")))

	toJob := k.engine.Program("jq", `.metadata.name as $set | .spec.replicatedJobs[0] |
		{apiVersion: "batch/v1", kind: "Job", metadata: {name: "\($set)-\(.name)-0"}, spec: .template.spec} | .spec.template.spec.subdomain = $set`)
	toJob.Stdin = strings.NewReader(k.Run("", "kubectl", "get", "jobset", "train", "--namespace", namespace, "--output=json"))
	k.Apply(namespace, toJob.Start(k.t).Succeed())

	pods := k.AwaitPending(namespace, "job-name=train-node-0", 2)
	slices.SortFunc(pods, func(a, b *kube.Pod) int { return strings.Compare(a.Spec.Hostname, b.Spec.Hostname) })
	pods[1].Start() // before the endpoint's name is in DNS
	pods[0].Start()
	k.awaitSuccess(namespace, "train-node-0", pods)
	k.awaitRanks(pods, "rank %d of 16, GPU %d, master "+pods[0].IP+":")
}
