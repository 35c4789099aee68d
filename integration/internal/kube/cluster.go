//go:build linux

// Package kube gives a test a real Kubernetes control plane, beside a Docker engine.
//
// A kubelet changes settings of the whole machine, so there is none. The test starts
// each pod that has been scheduled, and Docker runs it with the spec that the API server admitted.
package kube

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/docker"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

const (
	network    = "cluster"
	apiAddress = "192.0.2.1" // the network's gateway, which is the engine's host
	apiName    = "kubernetes.default.svc"
)

// Cluster is an API server with RBAC and Pod Security admission, the controllers and the scheduler.
type Cluster struct {
	t      *testing.T
	engine *docker.Engine
	dir    string
	config string // an administrator's kubeconfig
}

// Start starts a cluster that has no nodes. An engine can have one.
func Start(t *testing.T, engine *docker.Engine) *Cluster {
	t.Helper()
	c := &Cluster{t: t, engine: engine, dir: t.TempDir()}
	token, key, authority := rand.Text(), filepath.Join(c.dir, "accounts.key"), filepath.Join(c.dir, "apiserver.crt")
	c.config = rig.File(t, "kubeconfig", fmt.Sprintf(`
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: %q}}]
users: [{name: test, user: {token: %q}}]
contexts: [{name: test, context: {cluster: test, user: test}}]
current-context: test`, apiAddress, authority, token))
	engine.Run(t, "docker", "network", "create", "--subnet=192.0.2.0/24", "--gateway="+apiAddress, network)
	engine.Run(t, "openssl", "genrsa", "-out", key, "2048")

	engine.Program("etcd", "--data-dir", filepath.Join(c.dir, "etcd")).Start(t)
	engine.Program("kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", "--cert-dir="+c.dir,
		"--bind-address="+apiAddress, "--advertise-address="+apiAddress, "--secure-port=443", "--service-cluster-ip-range=198.51.100.0/24",
		"--authorization-mode=RBAC", "--token-auth-file="+rig.File(t, "tokens", token+",admin,admin,system:masters"),
		"--service-account-issuer=https://"+apiName, "--service-account-key-file="+key, "--service-account-signing-key-file="+key).Start(t)
	rig.Eventually(t, "the API server to be ready", func() error {
		_, err := c.Try("", "kubectl", "get", "--raw=/readyz")
		return err
	})
	// No kubelet renews the nodes' leases, so the controller that watches them is left out.
	engine.Program("kube-controller-manager", "--kubeconfig="+c.config, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=200", "--kube-api-burst=200",
		"--controllers=*,-node-lifecycle-controller", "--root-ca-file="+authority, "--flex-volume-plugin-dir="+t.TempDir()).Start(t)
	engine.Program("kube-scheduler", "--kubeconfig="+c.config, "--leader-elect=false", "--secure-port=0").Start(t)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("warnings\n%s", c.start("kubectl", "get", "events", "--all-namespaces", "--field-selector=type=Warning").Succeed())
		}
	})
	return c
}

func (c *Cluster) program(argv ...string) rig.Program {
	program := c.engine.Program(argv...)
	program.Env = append(program.Env, "KUBECONFIG="+c.config)
	return program
}

func (c *Cluster) start(argv ...string) *rig.Process { return c.program(argv...).Start(c.t) }

// Try runs kubectl or helm as the administrator, in the checkout, and returns its standard output.
func (c *Cluster) Try(input string, argv ...string) (string, error) {
	program := c.program(argv...)
	program.Stdin = strings.NewReader(input)
	return program.Output(c.t)
}

// Run is Try for a command that must succeed.
func (c *Cluster) Run(input string, argv ...string) string {
	c.t.Helper()
	output, err := c.Try(input, argv...)
	rig.Must(c.t, err)
	return output
}

// Apply creates or updates objects. An unknown field fails the test, and so does a warning, such as Pod Security's.
func (c *Cluster) Apply(namespace, objects string) {
	c.t.Helper()
	c.Run(objects, "kubectl", "apply", "--namespace", namespace, "--server-side", "--validate=strict", "--warnings-as-errors", "--filename=-")
}

// Get decodes what `kubectl get` finds.
func (c *Cluster) Get(into any, args ...string) {
	c.t.Helper()
	rig.Must(c.t, json.Unmarshal([]byte(c.Run("", append([]string{"kubectl", "get", "--output=json"}, args...)...)), into))
}

// AddNode adds a node that is ready, and returns its address. It is a container whose network its pods can share.
func (c *Cluster) AddNode(name string, gpus int, labels map[string]string) string {
	c.t.Helper()
	address := c.addSandbox(name, name)
	all, err := json.Marshal(labels)
	rig.Must(c.t, err)
	c.Run(fmt.Sprintf(`{"apiVersion": "v1", "kind": "Node", "metadata": {"name": %q, "labels": %s}, "status": {
		"conditions": [{"type": "Ready", "status": "True"}],
		"capacity": {"cpu": "64", "memory": "512Gi", "pods": "110", "nvidia.com/gpu": "%d"}}}`, name, all, gpus), "kubectl", "create", "--filename=-")
	c.Run("", "kubectl", "patch", "node", name, "--type=merge",
		fmt.Sprintf(`--patch={"metadata": {"labels": {"kubernetes.io/hostname": %q}}, "spec": {"taints": null}}`, name))
	return address
}

// addSandbox starts a container that only holds a network address and its names in DNS, and returns the address.
func (c *Cluster) addSandbox(name, hostname string, aliases ...string) string {
	c.t.Helper()
	argv := []string{"docker", "run", "--detach", "--name", name, "--hostname", hostname, "--network", network, "--add-host", apiName + ":" + apiAddress}
	for _, alias := range aliases {
		argv = append(argv, "--network-alias", alias)
	}
	c.engine.Run(c.t, append(argv, "rankcoord:local", "sleep", "infinity")...)
	return c.addressOf(name)
}

func (c *Cluster) addressOf(sandbox string) string {
	return c.engine.Inspect(c.t, sandbox, "{{.NetworkSettings.Networks."+network+".IPAddress}}")
}
