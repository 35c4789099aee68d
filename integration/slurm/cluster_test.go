//go:build linux && system

package slurm

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/netlab"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// home is the user's, on every host. storage.sh makes it.
const home = "/var/spool/home"

// nodeNames are those of slurm.conf, whose addresses follow the login node's.
var nodeNames = []string{"gpu1", "gpu2", "gpu3", "gpu4"}

// cluster is a login node with slurmctld, and nodes with slurmd. Its files are
// in memory and its processes in PID namespaces, so both go when the test does.
type cluster struct {
	env     []string
	storage *rig.Process
	hosts   map[string]*host
}

// host is a machine with its own network, name, processes and /run.
type host struct {
	*netlab.Host
	// power is the unshare whose child is the host's process 1.
	power *rig.Process
}

func startCluster(t *testing.T, lab *netlab.Lab) *cluster {
	path := strings.Join([]string{filepath.Dir(rig.Binary("coordctl")), filepath.Dir(rig.Python(t)), "/usr/sbin:/usr/bin:/sbin:/bin"}, ":")
	c := &cluster{hosts: map[string]*host{}, env: []string{"PATH=" + path, "HOME=" + home, "SHELL=/bin/sh", "TMPDIR=/run", "PYTHONDONTWRITEBYTECODE=1"}}
	testdata := rig.Root("integration/slurm/testdata")
	c.storage = rig.Program{Argv: []string{"unshare", "--mount", "sh", "storage.sh", path}, Env: c.env, Dir: testdata}.Start(t)
	c.storage.Await("ready")

	boot := func(name, daemon string) {
		h := &host{Host: lab.AddHost()}
		h.power = rig.Start(t, c.env, h.Command(
			"nsenter", fmt.Sprint("--target=", c.storage.PID()), "--mount",
			"unshare", "--uts", "--ipc", "--pid", "--mount-proc", "--kill-child",
			"sh", filepath.Join(testdata, "boot.sh"), name, daemon, "-D")...)
		c.hosts[name] = h
	}
	boot("login", "slurmctld")
	c.hosts["login"].power.Await("Running as primary controller")
	for _, name := range nodeNames {
		boot(name, "slurmd")
	}
	return c
}

// user is at a shell on the login node, in a folder of their own.
type user struct {
	cluster
	rig.Checks
	dir string
}

// run runs a subtest once all nodes are idle, and then undoes what it has done to them.
func (c *cluster) run(t *testing.T, name string, test func(*user)) {
	t.Run(name, func(t *testing.T) {
		u := &user{cluster: *c, Checks: rig.Checks{T: t}, dir: filepath.Join(home, filepath.Base(t.Name()))}
		u.Must(os.Mkdir(u.path(""), 0o700))
		u.write("train.py", rig.Text(t, "testdata/train.py"))
		u.awaitOutput("gpu[1-4] idle\n", "sinfo", "--noheader", "--format=%N %t")
		defer u.do("scancel", "--me", "--full", "--signal=KILL")
		test(u)
	})
}

// path is where the test finds a file of the user's folder.
func (u *user) path(name string) string {
	return filepath.Join("/proc", fmt.Sprint(u.storage.PID()), "root", u.dir, name)
}

func (u *user) write(name, text string) { u.Must(os.WriteFile(u.path(name), []byte(text), 0o700)) }

// on returns the program that runs a command on a host, in the user's folder.
func (u *user) on(name string, argv ...string) rig.Program {
	h := u.hosts[name]
	ns := fmt.Sprintf("/proc/%d/ns/", h.power.PID())
	enter := h.Command("nsenter", "--mount="+ns+"mnt", "--uts="+ns+"uts", "--ipc="+ns+"ipc", "--pid="+ns+"pid_for_children", "env", "--chdir="+u.dir)
	return rig.Program{Argv: slices.Concat(enter, argv), Env: u.env}
}

func (u *user) start(argv ...string) *rig.Process { return u.on("login", argv...).Start(u.T) }

func (u *user) do(argv ...string) string {
	u.T.Helper()
	output, err := u.on("login", argv...).Output(u.T)
	u.Must(err)
	return output
}

func (u *user) awaitOutput(want string, argv ...string) {
	u.T.Helper()
	rig.Eventually(u.T, fmt.Sprintf("%q from %s", want, argv[0]), func() error {
		output, err := u.on("login", argv...).Output(u.T)
		if err == nil && !strings.Contains(output, want) {
			err = fmt.Errorf("it says %q", output)
		}
		return err
	})
}

// pullPlug ends a node with no word to anyone. It comes back when the subtest has ended.
func (u *user) pullPlug(name string) {
	h := u.hosts[name]
	rig.Tool(u.T, "", h.Command("ip", "link", "set", "eth0", "down")...)
	h.power.Kill()
	u.T.Cleanup(func() {
		rig.Start(u.T, u.env, h.Command("ip", "link", "set", "eth0", "up")...).Succeed()
		h.power.Restart()
	})
}

// markDown does what slurmctld does after SlurmdTimeout. One that was short
// enough to wait for would mark sound nodes down on a loaded machine.
func (u *user) markDown(name string) {
	u.do("scontrol", "update", "NodeName="+name, "State=DOWN", "Reason=Not responding")
}
