//go:build linux

package deploy

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

func TestConfigsAreAllLoadedByATest(t *testing.T) {
	t.Parallel()
	// Compose's test runs every service with the files that it mounts.
	loaders := []string{rig.Root("docker-compose.yml")}
	for _, dir := range []string{"agent", "cmd", "coordinator", "integration", "internal", "launcher"} {
		loaders = append(loaders, configFilesUnder(t, dir, "_test.go")...)
	}
	var named []string
	for _, loader := range loaders {
		source := strings.ReplaceAll(rig.Text(t, loader), `"configs", "`, `"configs/`)
		for _, match := range regexp.MustCompile(`(?:"|\./)(configs/[^":\s]+)[":]`).FindAllStringSubmatch(source, -1) {
			files, _ := filepath.Glob(rig.Root(match[1]))
			named = append(named, files...)
		}
	}
	for _, file := range configFilesUnder(t, "configs", "") {
		// Helm loads a chart by its folder's name.
		if !slices.ContainsFunc(named, func(name string) bool { return file == name || strings.HasPrefix(file, name+"/") }) {
			t.Errorf("no test names %s: write one that loads it", file)
		}
	}
}

func TestConfigsShowEverySettingOfTheDaemons(t *testing.T) {
	t.Parallel()
	for program, file := range map[string]string{"coordd": "configs/coordd.yaml", "coord-agent": "configs/coord-agent.yaml"} {
		help, example := rig.Start(t, rig.Env(t), rig.Binary(program), "--help").Succeed(), rig.Text(t, rig.Root(file))
		flags := regexp.MustCompile(`(?m)^ {6}--([a-z-]+)`).FindAllStringSubmatch(help, -1)
		if len(flags) == 0 {
			t.Errorf("found no flags in %q", help)
		}
		for _, flag := range flags {
			key := strings.ReplaceAll(flag[1], "-", "_")
			if key != "config" && !regexp.MustCompile(`(?m)^#?`+key+`s?: `).MatchString(example) {
				t.Errorf("%s does not show %s", file, key)
			}
		}
	}
}

// The examples' keys are all turned on at once. Flags then take the place of
// the values that name other machines, fixed ports and certificates.
func TestConfigsWorkWithEverySettingTurnedOn(t *testing.T) {
	t.Parallel()
	c, root := rig.NewCluster(t), newConfigRoot(t)
	root.write("/etc/rankcoord/secret", c.Secret)
	root.write("/etc/rankcoord/labels", "rack=r1\n")
	root.write("/etc/rankcoord/health-check.sh", rig.Text(t, rig.Root("configs/health-check.sh")))
	root.write("/etc/rankcoord/topology.conf", rig.Text(t, rig.Root("configs/topology.conf")))
	turnOn := func(file string) string {
		text := regexp.MustCompile(`(?m)^#(\w)`).ReplaceAllString(rig.Text(t, rig.Root(file)), "$1")
		return "--config=" + rig.File(t, filepath.Base(file), root.rebase(text))
	}
	noEtcd := []string{"--etcd-cacert=", "--etcd-cert=", "--etcd-key=", "--etcd-user=", "--etcd-password-file="}

	c.Coordinator(append(noEtcd, turnOn("configs/coordd.yaml"), "--advertise=", "--tls-cert=", "--tls-key=", "--peers=", "--etcd=",
		"--etcd-client-port=0", "--etcd-peer-port=0", "--gossip-port=0")...).Await(`"msg":"serving"`)
	first := rig.Ports(t)
	agent := append(noEtcd, turnOn("configs/coord-agent.yaml"), "--advertise=", "--gossip-port=0", fmt.Sprintf("--port-range=%d-%d", first, first+7))
	c.StartAgent("gpu01", agent...).Await(`"msg":"registered"`)
	c.Agent("gpu11")

	root.write("/etc/rankcoord/token", c.Ctl("secret", "token", "admin").Succeed())
	root.write("/etc/rankcoord/ca.crt", c.Ctl("secret", "ca").Succeed())
	ctl := turnOn("configs/coordctl.yaml")
	var listed struct{ Nodes []api.Node }
	if err := json.Unmarshal([]byte(c.Ctl("nodes", ctl).Succeed()), &listed); err != nil || len(listed.Nodes) != 2 {
		t.Fatalf("the nodes are %+v (%v), want two", listed, err)
	}
	own, placed := listed.Nodes[0], listed.Nodes[1]
	if got, want := fmt.Sprint(len(own.Devices), own.Topology, own.Labels), "4 [spine1 leaf2] map[pool:a rack:r1]"; got != want {
		t.Errorf("gpu01's devices, place and labels are %s, want %s", got, want)
	}
	if want := []string{"core", "spine2", "leaf3"}; !slices.Equal(placed.Topology, want) {
		t.Errorf("topology.conf put gpu11 under %v, want %v", placed.Topology, want)
	}
	c.Ctl("submit", rig.File(t, "job.yaml", "{name: small, nodes: 1, device: gpu}"), "--wait", ctl).Succeed()
	if got := c.Ctl("env", "small", "--local-rank=3", ctl, "--", "printenv", "RANK").Succeed(); got != "3\n" {
		t.Errorf("a worker that asked at the socket has rank %q, want 3", got)
	}
}

func TestConfigsSystemdAgentLosesNothingInARestart(t *testing.T) {
	t.Parallel()
	c, root := rig.NewCluster(t), newConfigRoot(t)
	root.write("/etc/rankcoord/secret", c.Secret)
	root.write("/etc/rankcoord/coordd.yaml", rig.Text(t, rig.Root("configs/coordd.yaml")))
	root.write("/etc/rankcoord/coord-agent.yaml", rig.Text(t, rig.Root("configs/coord-agent.yaml")))
	c.Coordinators = []string{rig.Addr(t)}
	coordd := root.startUnit("configs/systemd/coordd.service", "--listen", c.Coordinators[0])
	agent := root.startUnit("configs/systemd/coord-agent.service", "--listen", rig.Addr(t), "--coordinator", c.Coordinators[0], "--simulate", "gpu=2")
	coordd.Await("msg=serving")
	c.Ctl("submit", rig.File(t, "job.yaml", "{name: small, nodes: 1}"), "--wait").Succeed()
	ask := func() string {
		return rig.Start(t, rig.Env(t), rig.Binary("coordctl"), "env", "small", "--wait", "--local-rank=1", "--agent", root.rebase("/run/rankcoord/agent.sock")).Succeed()
	}
	before := ask()

	stopUnit(coordd)
	stopUnit(agent)
	agent.Restart()
	if after := ask(); after != before || !strings.Contains(after, "MASTER_PORT") {
		t.Errorf("after its restart, and with no coordinator, the agent gives\n%s\nwant\n%s", after, before)
	}
}

func stopUnit(p *rig.Process) {
	p.Signal(syscall.SIGTERM)
	p.Succeed()
}

// configRoot is a folder that stands in for a machine's /.
type configRoot struct {
	t   *testing.T
	dir string
}

func newConfigRoot(t *testing.T) configRoot {
	dir, err := os.MkdirTemp("", "root") // t.TempDir's name is too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return configRoot{t, dir}
}

// rebase moves the paths in a text under the root.
func (r configRoot) rebase(text string) string {
	return regexp.MustCompile(`/(etc|run|var/lib)/rankcoord`).ReplaceAllString(text, r.dir+"$0")
}

func (r configRoot) write(path, content string) {
	path = r.rebase(path)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		r.t.Fatal(err)
	}
}

// startUnit runs a unit's ExecStart with its credential and more flags, and
// checks that the paths that it writes are in the folders that the unit may write.
func (r configRoot) startUnit(file string, flags ...string) *rig.Process {
	unit := map[string]string{}
	for line := range strings.Lines(strings.ReplaceAll(rig.Text(r.t, rig.Root(file)), "\\\n", " ")) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		unit[key] = value
	}
	name, source, _ := strings.Cut(unit["LoadCredential"], ":")
	credentials := filepath.Dir(rig.File(r.t, name, rig.Text(r.t, r.rebase(source))))
	argv := strings.Fields(r.rebase(strings.ReplaceAll(unit["ExecStart"], "${CREDENTIALS_DIRECTORY}", credentials)))
	for i, arg := range argv {
		if arg == "--data-dir" && argv[i+1] != r.rebase("/var/lib/"+unit["StateDirectory"]) ||
			arg == "--socket" && filepath.Dir(argv[i+1]) != r.rebase("/run/"+unit["RuntimeDirectory"]) {
			r.t.Errorf("%s cannot write its %s, %s", file, arg, argv[i+1])
		}
	}
	return rig.Start(r.t, rig.Env(r.t), slices.Concat([]string{rig.Binary(filepath.Base(argv[0]))}, argv[1:], flags)...)
}

func configFilesUnder(t *testing.T, dir, suffix string) (files []string) {
	t.Helper()
	err := filepath.WalkDir(rig.Root(dir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.HasSuffix(path, suffix) {
			files = append(files, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}
