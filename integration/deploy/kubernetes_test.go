//go:build linux && system

package deploy

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/container"
	"github.com/rankcoord/rankcoord/integration/internal/netlab"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/internal/trust"
)

func TestSystemKubernetesManifestsRunTheExampleJob(t *testing.T) {
	netlab.Run(t, func(lab *netlab.Lab) {
		k := newKube(t, lab, rig.Root("configs/kubernetes/*.yaml"))
		k.startStatefulSet("coordd")

		// The first node is not in the example's pool.
		nodes := []*kubeNode{k.addNode("gpu1", "other", "leaf1"), k.addNode("gpu2", "example", "leaf2"), k.addNode("gpu3", "example", "leaf2")}
		agent := k.object("DaemonSet", "coord-agent").Spec.Template.Spec
		var agents []*kubePod
		for _, node := range nodes {
			agents = append(agents, k.startPod("agent", agent, node, nil, "COORD_SIMULATE=gpu=8"))
		}
		for _, pod := range agents {
			pod.awaitProbes()
		}
		k.startPod("submit", k.object("Job", "example-submit").Spec.Template.Spec, nodes[0], lab.AddHost()).main.Succeed()
		k.AwaitJob("example", api.Running, 1)

		// A new pod takes over from the old one.
		agents[1].box.Kill()
		k.startPod("agent", agent, nodes[1], nil, "COORD_SIMULATE=gpu=8").awaitProbes()

		var workers []*kubePod
		for _, node := range nodes[1:] {
			workers = append(workers, k.startPod("workers", k.object("Job", "example-workers").Spec.Template.Spec, node, nil))
		}
		for i, node := range nodes[1:] {
			printed := workers[i].main.Succeed()
			for gpu := range 8 {
				if want := fmt.Sprintf("rank %d of 16, GPU %d, master %s:", 8*i+gpu, gpu, nodes[1].host.IP); !strings.Contains(printed, want) {
					t.Errorf("the workers on %s printed %q, want %q", node.name, printed, want)
				}
			}
		}
		k.Equal("the last generation", k.AwaitJob("example", api.Succeeded, 1).Generation, int64(1))

		registered, err := k.Client().Nodes(t.Context())
		if err != nil || len(registered) != 3 || !slices.Equal(registered[2].Topology, []string{"leaf2"}) {
			t.Errorf("the nodes are %+v (%v), want three, and gpu3 under leaf2", registered, err)
		}
	})
}

// kubeObject has the fields that the test acts on, of any kind of object.
type kubeObject struct {
	Kind     string
	Metadata struct{ Name, Namespace string }
	Data     map[string]string
	Rules    []struct{ Resources, Verbs []string }
	RoleRef  struct{ Name string } `yaml:"roleRef"`
	Subjects []struct{ Name, Namespace string }
	Spec     struct {
		Replicas    int
		ServiceName string `yaml:"serviceName"`
		Template    struct{ Spec kubePodSpec }
	}
}

type kubePodSpec struct {
	ServiceAccount string `yaml:"serviceAccountName"`
	HostNetwork    bool   `yaml:"hostNetwork"`
	Security       struct {
		RunAsUser *int `yaml:"runAsUser"`
	} `yaml:"securityContext"`
	Init       []kubeContainer `yaml:"initContainers"`
	Containers []kubeContainer
	Volumes    []struct {
		Name      string
		Secret    *struct{}
		Projected *struct{}
		ConfigMap *struct{ Name string } `yaml:"configMap"`
		HostPath  *struct{ Path string } `yaml:"hostPath"`
	}
}

type kubeContainer struct {
	Command []string
	Env     []struct {
		Name, Value string
		From        map[string]map[string]string `yaml:"valueFrom"`
	}
	Mounts []struct {
		Name     string
		Path     string `yaml:"mountPath"`
		ReadOnly bool   `yaml:"readOnly"`
	} `yaml:"volumeMounts"`
	Liveness  kubeProbe `yaml:"livenessProbe"`
	Readiness kubeProbe `yaml:"readinessProbe"`
}

type kubeProbe struct {
	Get struct{ Scheme, Host, Port, Path string } `yaml:"httpGet"`
}

// kube plays Kubernetes: its DNS, its kubelets, and its API's route to a node.
type kube struct {
	*rig.Cluster
	lab     *netlab.Lab
	objects []kubeObject
	image   container.Image
	names   map[string][]string
	routes  *http.ServeMux
	apiCA   string
}

type kubeNode struct {
	name  string
	host  *netlab.Host
	paths map[string]string // its hostPath volumes
}

func newKube(t *testing.T, lab *netlab.Lab, manifests string) *kube {
	k := &kube{Cluster: rig.NewCluster(t), lab: lab, image: container.ReadDockerfile(t), routes: http.NewServeMux()}
	files, _ := filepath.Glob(manifests)
	for _, file := range files {
		for decoder := yaml.NewDecoder(strings.NewReader(rig.Text(t, file))); ; {
			var object kubeObject
			if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Fatalf("%s: %v", file, err)
			}
			k.objects = append(k.objects, object)
		}
	}
	for _, object := range k.objects {
		if !strings.HasPrefix(object.Kind, "Cluster") && object.Kind != "Namespace" {
			k.object("Namespace", object.Metadata.Namespace)
		}
	}

	const apiName, apiAddress = "kubernetes.default.svc", "192.0.2.254" // the test's own place in the lab
	authority, _ := trust.Parse(trust.Generate())
	listener, err := tls.Listen("tcp", apiAddress+":443", authority.ServerTLS(apiName))
	k.Must(err)
	server := httptest.Server{Listener: listener, Config: &http.Server{Handler: k.routes}}
	server.Start()
	t.Cleanup(server.Close)
	k.apiCA, k.names = string(authority.CAPEM()), map[string][]string{apiName: {apiAddress}}
	return k
}

func (k *kube) object(kind, name string) kubeObject {
	i := slices.IndexFunc(k.objects, func(o kubeObject) bool { return o.Kind == kind && o.Metadata.Name == name })
	if i < 0 {
		k.T.Fatalf("the manifests have no %s named %q", kind, name)
	}
	return k.objects[i]
}

// nodeReaders returns the service accounts that the manifests allow to get a node.
func (k *kube) nodeReaders() (accounts []string) {
	for _, binding := range k.objects {
		for _, subject := range binding.Subjects {
			for _, rule := range k.object("ClusterRole", binding.RoleRef.Name).Rules {
				if slices.Contains(rule.Resources, "nodes") && slices.Contains(rule.Verbs, "get") &&
					k.object("ServiceAccount", subject.Name).Metadata.Namespace == subject.Namespace {
					accounts = append(accounts, subject.Name)
				}
			}
		}
	}
	return accounts
}

func (k *kube) addNode(name, pool, leaf string) *kubeNode {
	labels, readers := map[string]string{"pool": pool, "fabric.topograph.run/tier-0": leaf, "node-role.kubernetes.io/worker": ""}, k.nodeReaders()
	k.routes.HandleFunc("GET /api/v1/nodes/"+name, func(w http.ResponseWriter, r *http.Request) {
		if !slices.Contains(readers, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer token-of-")) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"metadata": map[string]any{"name": name, "labels": labels}})
	})
	return &kubeNode{name: name, host: k.lab.AddHost(), paths: map[string]string{}}
}

func (k *kube) startStatefulSet(name string) {
	set := k.object("StatefulSet", name)
	service := k.object("Service", set.Spec.ServiceName).Metadata
	domain := service.Name + "." + service.Namespace + ".svc"
	hosts := make([]*netlab.Host, set.Spec.Replicas)
	for i := range hosts {
		hosts[i] = k.lab.AddHost()
		k.names[fmt.Sprintf("%s-%d.%s", name, i, domain)] = []string{hosts[i].IP}
		k.names[domain] = append(k.names[domain], hosts[i].IP)
	}
	var pods []*kubePod
	for i, host := range hosts {
		pods = append(pods, k.startPod(fmt.Sprintf("%s-%d", name, i), set.Spec.Template.Spec, &kubeNode{host: host}, host))
	}
	for _, pod := range pods {
		pod.awaitProbes()
	}
	k.Coordinators = k.names[domain]
}

type kubePod struct {
	t    *testing.T
	ip   string
	spec kubeContainer
	box  *container.Container
	main *rig.Process
}

// startPod runs a pod's init containers and starts its one container. network is nil where the pod must ask for the node's.
func (k *kube) startPod(name string, spec kubePodSpec, node *kubeNode, network *netlab.Host, env ...string) *kubePod {
	if spec.HostNetwork != (network == nil) {
		k.T.Fatalf("the pod %s has hostNetwork: %t", name, spec.HostNetwork)
	}
	uid := *cmp.Or(spec.Security.RunAsUser, &k.image.UID)
	volumes := k.volumes(spec, node)
	fields := map[string]string{"metadata.name": name, "spec.nodeName": node.name, "status.hostIP": node.host.IP}
	pod := &kubePod{t: k.T, ip: cmp.Or(network, node.host).IP}
	for _, c := range slices.Concat(spec.Init, spec.Containers) {
		if pod.main != nil {
			pod.main.Succeed()
		}
		cfg := container.Config{Host: cmp.Or(network, node.host), Hostname: name, Names: k.names, Programs: k.image.Programs, UID: uid, Env: slices.Clone(env)}
		command := slices.Clone(c.Command)
		for _, variable := range c.Env {
			value := cmp.Or(variable.Value, fields[variable.From["fieldRef"]["fieldPath"]])
			cfg.Env = append(cfg.Env, variable.Name+"="+value)
			for i := range command {
				command[i] = strings.ReplaceAll(command[i], "$("+variable.Name+")", value)
			}
		}
		for _, m := range c.Mounts {
			if volumes[m.Name] == "" { // an emptyDir, or a claim
				volumes[m.Name] = container.Volume(k.T, uid)
			}
			cfg.Mounts = append(cfg.Mounts, container.Mount{Source: volumes[m.Name], Target: m.Path, ReadOnly: m.ReadOnly})
		}
		pod.spec, pod.box = c, container.New(k.T, cfg)
		pod.main = pod.box.Start(command...)
	}
	return pod
}

func (k *kube) volumes(spec kubePodSpec, node *kubeNode) map[string]string {
	volumes := map[string]string{}
	for _, v := range spec.Volumes {
		switch {
		case v.Secret != nil:
			volumes[v.Name] = container.Files(k.T, map[string]string{"secret": k.Secret})
		case v.Projected != nil:
			volumes[v.Name] = container.Files(k.T, map[string]string{"token": "token-of-" + spec.ServiceAccount, "ca.crt": k.apiCA})
		case v.ConfigMap != nil:
			volumes[v.Name] = container.Files(k.T, k.object("ConfigMap", v.ConfigMap.Name).Data)
		case v.HostPath != nil:
			node.paths[v.HostPath.Path] = cmp.Or(node.paths[v.HostPath.Path], container.Volume(k.T, 0))
			volumes[v.Name] = node.paths[v.HostPath.Path]
		}
	}
	return volumes
}

// awaitProbes asks as the kubelet does, which checks no certificate.
func (p *kubePod) awaitProbes() {
	for _, probe := range []kubeProbe{p.spec.Liveness, p.spec.Readiness} {
		if get := probe.Get; get.Path != "" {
			url := strings.ToLower(cmp.Or(get.Scheme, "http")) + "://" + net.JoinHostPort(cmp.Or(get.Host, p.ip), get.Port) + get.Path
			rig.Eventually(p.t, url, func() error {
				_, err := p.box.Run("curl", "--fail", "--silent", "--show-error", "--insecure", "--max-time", "10", url)
				return err
			})
		}
	}
}
