//go:build linux

// Package container stands in for a container engine, so that the commands in
// a Compose file or a Kubernetes manifest run as they are written. It needs
// root, and util-linux's unshare and nsenter.
//
// A container has its own name, hosts file, processes, user and read-only root.
// In place of an image's files it has this machine's /usr, and its Programs.
package container

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/netlab"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

const programDir = "/opt/bin"

// Config describes a container.
type Config struct {
	// Host is whose network it has. Containers may share one.
	Host     *netlab.Host
	Hostname string
	// Names gives the addresses of each name that resolves.
	Names map[string][]string
	// Programs are files to put on its PATH.
	Programs []string
	UID      int
	Env      []string
	Mounts   []Mount
}

// Mount shows a file or folder of this machine at Target.
type Mount struct {
	Source, Target string
	ReadOnly       bool
}

// Container lasts until the test ends, and takes its processes with it.
type Container struct {
	t     *testing.T
	init  *rig.Process
	enter []string
	env   []string
}

// setUp takes the root, the host name, and then the options, source and target of each mount.
const setUp = `set -e
root=$1; echo "$2" > /proc/sys/kernel/hostname; shift 2
while [ $# -gt 0 ]; do mount -o "$1" "$2" "$root$3"; shift 3; done
mount -t proc proc "$root/proc"
echo ready
exec sleep infinity`

// New makes a container in which nothing runs yet.
func New(t *testing.T, cfg Config) *Container {
	t.Helper()
	root := Volume(t, 0)
	writeFile(t, filepath.Join(root, "etc/hosts"), hostsFile(cfg.Names))
	writeFile(t, filepath.Join(root, "etc/nsswitch.conf"), "hosts: files\n")
	rig.Must(t, os.Mkdir(filepath.Join(root, "proc"), 0o755))

	argv := []string{"unshare", "--mount", "--uts", "--pid", "--fork", "--kill-child", "sh", "-c", setUp, "sh", root, cfg.Hostname}
	for _, m := range slices.Concat([]Mount{{root, "/", true}}, image(cfg.Programs), cfg.Mounts) {
		info, err := os.Stat(m.Source)
		rig.Must(t, err)
		if point := filepath.Join(root, m.Target); info.IsDir() {
			rig.Must(t, os.MkdirAll(point, 0o755))
		} else {
			writeFile(t, point, "")
		}
		options := "bind"
		if m.ReadOnly {
			options += ",ro"
		}
		argv = append(argv, options, m.Source, m.Target)
	}
	c := &Container{t: t, init: rig.Start(t, os.Environ(), cfg.Host.Command(argv...)...)}
	c.init.Await("ready\n")

	pid := strconv.Itoa(c.init.PID())
	c.enter = []string{
		"nsenter", "--target", pid, "--net", "--uts", "--mount", "--pid=/proc/" + pid + "/ns/pid_for_children",
		"chroot", fmt.Sprintf("--userspec=%d:%[1]d", cfg.UID), root,
	}
	c.env = append([]string{"PATH=" + programDir + ":/usr/sbin:/usr/bin:/bin", "HOME=/", "GORACE=atexit_sleep_ms=0"}, cfg.Env...)
	return c
}

// Start starts a command in the container.
func (c *Container) Start(argv ...string) *rig.Process {
	c.t.Helper()
	p := rig.Start(c.t, c.env, slices.Concat(c.enter, argv)...)
	c.t.Cleanup(c.Kill) // p is only nsenter, whose death would leave the command running
	return p
}

// Run runs a command in the container, and returns its standard output.
func (c *Container) Run(argv ...string) (string, error) {
	return rig.Program{Argv: slices.Concat(c.enter, argv), Env: c.env}.Output(c.t)
}

// Kill ends everything in the container.
func (c *Container) Kill() { c.init.Kill() }

// Volume returns an empty folder that belongs to a user, and that any other can read.
func Volume(t *testing.T, uid int) string {
	t.Helper()
	dir := t.TempDir()
	rig.Must(t, os.Chmod(dir, 0o755))
	rig.Must(t, os.Chown(dir, uid, uid))
	return dir
}

// Files returns a Volume of root's with files in it, by name.
func Files(t *testing.T, contents map[string]string) string {
	t.Helper()
	dir := Volume(t, 0)
	for name, content := range contents {
		writeFile(t, filepath.Join(dir, name), content)
	}
	return dir
}

func image(programs []string) []Mount {
	mounts := []Mount{{"/dev/null", "/dev/null", false}}
	for _, dir := range []string{"/usr", "/bin", "/lib", "/lib64", "/etc/ssl"} {
		if _, err := os.Stat(dir); err == nil {
			mounts = append(mounts, Mount{dir, dir, true})
		}
	}
	for _, program := range programs {
		mounts = append(mounts, Mount{program, filepath.Join(programDir, filepath.Base(program)), true})
	}
	return mounts
}

func hostsFile(names map[string][]string) string {
	lines := []string{"127.0.0.1 localhost\n"}
	for name, addresses := range names {
		for _, address := range addresses {
			lines = append(lines, address+" "+name+"\n")
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	rig.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	rig.Must(t, os.WriteFile(path, []byte(content), 0o644))
}
