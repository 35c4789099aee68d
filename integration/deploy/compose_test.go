//go:build linux && system

package deploy

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/container"
	"github.com/rankcoord/rankcoord/integration/internal/netlab"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/integration/internal/wire"
)

func TestSystemComposeRunsItsJob(t *testing.T) {
	netlab.Run(t, func(lab *netlab.Lab) {
		project := newComposeProject(t, lab, composeConfig(t, "docker-compose.yml"))
		project.up()
		project.Secret, project.Coordinators = strings.TrimSpace(composeFiles(t, project.volumes["credentials"])["secret"]), project.names["coordd2"]

		for rank := range 4 {
			want := fmt.Sprintf("rank %d of 4 on node%d, GPU 0, master %s:", rank, rank+1, project.hosts["agent1"].IP)
			if got := project.processes[fmt.Sprint("worker", rank+1)].Succeed(); !strings.HasPrefix(got, want) {
				t.Errorf("a worker printed %q, want %q and a port", got, want)
			}
		}
		project.AwaitJob("demo", api.Succeeded, 1)
		project.Contains(project.containers["coordd2"].Start("coordctl", "status", "demo").Succeed(), string(api.Succeeded))
		project.checkEtcdTakesOnlyItsCertificate()

		// A second `up` must not lock the cluster out of its own data.
		before := composeFiles(t, project.volumes["credentials"])
		project.containers["credentials"].Start(project.services["credentials"].Command...).Succeed()
		if after := composeFiles(t, project.volumes["credentials"]); !maps.Equal(before, after) {
			t.Error("running the credentials service again changed them")
		}
	})
}

func TestSystemComposeOverrideGivesEachAgentARealGPU(t *testing.T) {
	services := composeConfig(t, "docker-compose.yml", "docker-compose.gpu.yml")
	for gpu := range 4 {
		for _, name := range []string{fmt.Sprint("agent", gpu+1), fmt.Sprint("worker", gpu+1)} {
			devices := services[name].Deploy.Resources.Reservations.Devices
			if len(devices) != 1 || !slices.Equal(devices[0].IDs, []string{fmt.Sprint(gpu)}) {
				t.Errorf("%s has the devices %v, want GPU %d", name, devices, gpu)
			}
			if simulated := services[name].Environment["COORD_SIMULATE"]; simulated != "" {
				t.Errorf("%s still simulates %s", name, simulated)
			}
		}
	}
}

type composeService struct {
	Image       string
	Hostname    string
	Command     []string
	Environment map[string]string
	NetworkMode string                                `json:"network_mode"`
	DependsOn   map[string]struct{ Condition string } `json:"depends_on"`
	Healthcheck struct{ Test []string }
	Ports       []any
	Volumes     []struct {
		Type, Source, Target string
		ReadOnly             bool `json:"read_only"`
	}
	Deploy struct {
		Resources struct {
			Reservations struct {
				Devices []struct {
					IDs []string `json:"device_ids"`
				}
			}
		}
	}
}

// composeConfig has Compose itself validate and merge files of the checkout.
func composeConfig(t *testing.T, files ...string) map[string]composeService {
	t.Helper()
	argv := []string{"docker-compose"}
	for _, file := range files {
		argv = append(argv, "--file", rig.Root(file))
	}
	output := rig.Start(t, rig.Env(t), append(argv, "config", "--format", "json")...).Succeed()
	var config struct{ Services map[string]composeService }
	rig.Must(t, json.Unmarshal([]byte(strings.ReplaceAll(output, "$$", "$")), &config))
	for name, service := range config.Services {
		if len(service.Ports) > 0 {
			t.Errorf("%s publishes %v", name, service.Ports)
		}
	}
	return config.Services
}

// composeProject does what `docker compose up` would.
type composeProject struct {
	*rig.Cluster
	services   map[string]composeService
	image      container.Image
	hosts      map[string]*netlab.Host
	names      map[string][]string
	volumes    map[string]string
	containers map[string]*container.Container
	processes  map[string]*rig.Process
	healthy    map[string]bool
}

func newComposeProject(t *testing.T, lab *netlab.Lab, services map[string]composeService) *composeProject {
	p := &composeProject{
		Cluster: rig.NewOpenCluster(t), services: services, image: container.ReadDockerfile(t),
		hosts: map[string]*netlab.Host{}, names: map[string][]string{}, volumes: map[string]string{},
		containers: map[string]*container.Container{}, processes: map[string]*rig.Process{}, healthy: map[string]bool{},
	}
	for _, name := range slices.Sorted(maps.Keys(services)) {
		if services[name].NetworkMode == "" {
			p.hosts[name] = lab.AddHost()
			p.names[name] = []string{p.hosts[name].IP}
		}
	}
	return p
}

// up starts the services in waves, each once what it depends on is as it asks, and waits for their health.
func (p *composeProject) up() {
	for len(p.processes) < len(p.services) {
		wave := slices.DeleteFunc(slices.Sorted(maps.Keys(p.services)), func(name string) bool {
			for dependency := range p.services[name].DependsOn {
				if p.processes[dependency] == nil {
					return true
				}
			}
			return p.processes[name] != nil
		})
		for _, name := range wave {
			for dependency, wanted := range p.services[name].DependsOn {
				switch wanted.Condition {
				case "service_healthy":
					p.awaitHealth(dependency)
				case "service_completed_successfully":
					p.processes[dependency].Succeed()
				}
			}
			p.containers[name] = container.New(p.T, p.configure(name))
			p.processes[name] = p.containers[name].Start(p.services[name].Command...)
		}
	}
}

func (p *composeProject) awaitHealth(name string) {
	test := p.services[name].Healthcheck.Test
	if len(test) == 0 || test[0] != "CMD" {
		p.T.Fatalf("%s has the health check %q, want CMD and a command", name, test)
	}
	if !p.healthy[name] {
		rig.Eventually(p.T, name+" to be healthy", func() error {
			_, err := p.containers[name].Run(test[1:]...)
			return err
		})
	}
	p.healthy[name] = true
}

func (p *composeProject) configure(name string) container.Config {
	service, image := p.services[name], p.image
	if strings.Contains(service.Image, "etcd") {
		image = container.Image{Programs: []string{p.program("etcd"), p.program("etcdctl")}}
	}
	network := cmp.Or(strings.TrimPrefix(service.NetworkMode, "service:"), name)
	cfg := container.Config{
		Host: p.hosts[network], Hostname: cmp.Or(p.services[network].Hostname, network), Names: p.names,
		Programs: image.Programs, UID: image.UID,
	}
	for variable, value := range service.Environment {
		cfg.Env = append(cfg.Env, variable+"="+value)
	}
	for _, v := range service.Volumes {
		if v.Type == "volume" && p.volumes[v.Source] == "" {
			owner := 0
			if slices.Contains(image.Owned, v.Target) {
				owner = image.UID
			}
			p.volumes[v.Source] = container.Volume(p.T, owner)
		}
		cfg.Mounts = append(cfg.Mounts, container.Mount{Source: cmp.Or(p.volumes[v.Source], v.Source), Target: v.Target, ReadOnly: v.ReadOnly})
	}
	return cfg
}

func (p *composeProject) program(name string) string {
	path, err := exec.LookPath(name)
	if err != nil {
		p.T.Fatalf("%v: `make test-system` installs it", err)
	}
	return path
}

// checkEtcdTakesOnlyItsCertificate asks from where Docker's host would be.
func (p *composeProject) checkEtcdTakesOnlyItsCertificate() {
	files := composeFiles(p.T, p.volumes["credentials"])
	pair, err := tls.X509KeyPair([]byte(files["etcd.crt"]), []byte(files["etcd.key"]))
	p.Must(err)
	authority := x509.NewCertPool()
	authority.AddCert(pair.Leaf)
	answers := func(url string, certificates ...tls.Certificate) bool {
		config := &tls.Config{RootCAs: authority, ServerName: "etcd1", Certificates: certificates}
		answer, err := wire.Caller{URL: url, TLS: config}.Try(p.T, "GET /version")
		return err == nil && strings.Contains(answer.Body, "etcdserver")
	}
	clients, peers := p.hosts["etcd1"].IP+":2379", p.hosts["etcd1"].IP+":2380"
	if !answers("https://"+clients, pair) {
		p.T.Error("etcd does not answer a client that has the certificate")
	}
	for _, url := range []string{"http://" + clients, "https://" + clients, "http://" + peers, "https://" + peers} {
		if answers(url) {
			p.T.Errorf("etcd answers at %s with no certificate", url)
		}
	}
}

// composeFiles returns the contents of a volume's files, by name.
func composeFiles(t *testing.T, volume string) map[string]string {
	entries, err := os.ReadDir(volume)
	rig.Must(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		files[entry.Name()] = rig.Text(t, filepath.Join(volume, entry.Name()))
	}
	return files
}
