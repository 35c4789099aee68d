package standin

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/probe"
	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

// Host is an empty computer: a root directory and a PATH of its own, no
// libraries and no masks.
type Host struct {
	*driver.Host
	t *testing.T
}

// NewHost puts the test, which cannot be parallel, on a host of its own.
func NewHost(t *testing.T) Host {
	m := Host{&driver.Host{Root: t.TempDir()}, t}
	driver.Root = m.Root
	t.Cleanup(func() { driver.Root = "" })
	t.Setenv("PATH", filepath.Join(m.Root, "bin"))
	for _, name := range []string{"LD_LIBRARY_PATH", "SLURM_GPUS_ON_NODE", "SLURM_STEP_GPUS", "SLURM_JOB_GPUS"} {
		t.Setenv(name, "")
	}
	for _, v := range device.Vendors() {
		for _, name := range device.MaskVariables(v) {
			t.Setenv(name, "") // has the variable restored afterwards
			Must(t, os.Unsetenv(name))
		}
	}
	return m
}

// Setenv takes settings of the form NAME=VALUE.
func (m Host) Setenv(settings ...string) {
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		m.t.Setenv(name, value)
	}
}

// File writes a file at once, and returns its real path.
func (m Host) File(path, content string) string {
	m.t.Helper()
	path = filepath.Join(m.Root, path)
	Must(m.t, os.MkdirAll(filepath.Dir(path), 0o700))
	Must(m.t, os.WriteFile(path+".new", []byte(content), 0o700))
	Must(m.t, os.Rename(path+".new", path))
	return path
}

// Link makes a symbolic link.
func (m Host) Link(path, target string) {
	m.t.Helper()
	path = filepath.Join(m.Root, path)
	Must(m.t, os.MkdirAll(filepath.Dir(path), 0o700))
	Must(m.t, os.Symlink(filepath.Join(m.Root, target), path))
}

// OutsideContainers puts the prober where it can see every process.
func (m Host) OutsideContainers() {
	m.t.Helper()
	Must(m.t, os.MkdirAll(m.Path("/proc/self/ns"), 0o700))
	Must(m.t, os.Symlink("pid:[4026531836]", m.Path("/proc/self/ns/pid")))
}

// Script installs a program, which runs in the root directory.
func (m Host) Script(name, body string) {
	m.File("bin/"+name, "#!/bin/sh\nPATH=/usr/bin:/bin\ncd '"+m.Root+"'\n"+body+"\n")
}

// Outputs maps a shell pattern for a tool's arguments to what the tool then prints.
type Outputs map[string]string

// Tool installs a program that refuses any other arguments.
func (m Host) Tool(name string, outs Outputs) {
	body, n := `case "$*" in`, 0
	for pattern, out := range outs {
		n++
		body += fmt.Sprintf("\n%s) exec cat '%s';;", pattern, m.File(fmt.Sprint("out/", name, n), out))
	}
	m.Script(name, body+"\nesac\necho 'unknown option' >&2; exit 2")
}

// Prober returns one that is closed when the test ends.
func (m Host) Prober(opts probe.Options) *probe.Prober {
	m.t.Helper()
	if opts.Timeout == 0 {
		opts.Timeout = time.Minute
	}
	p, err := probe.New(opts)
	Must(m.t, err)
	m.t.Cleanup(func() { Must(m.t, p.Close()) })
	return p
}

// Probe returns the first report of a new prober.
func (m Host) Probe() probe.Report { return m.Prober(probe.Options{}).Probe(m.t.Context()) }

// Host returns a host that has the library, and the controls of its hardware.
func (l Library) Host(t *testing.T, settings ...string) (Host, Machine) {
	m, hardware := NewHost(t), l.Machine(t, settings...)
	m.Setenv(hardware.Env()...)
	return m, hardware
}

// Captures is a folder of real tools' output, which the project does not ship.
type Captures struct {
	t   *testing.T
	Dir string
}

// Reference returns a vendor's captures, and skips the test if there are none.
func Reference(t *testing.T, vendor string) Captures {
	data := os.Getenv("COORD_REFERENCE_DATA")
	if data == "" {
		t.Skip("COORD_REFERENCE_DATA is not set")
	}
	return Captures{t, filepath.Join(data, "devices", vendor)}
}

// Text returns a capture.
func (c Captures) Text(name string) string {
	c.t.Helper()
	content, err := os.ReadFile(filepath.Join(c.Dir, name+".txt"))
	Must(c.t, err)
	return string(content)
}

// Play probes a machine on which a tool prints the named captures.
func (c Captures) Play(tool string, names Outputs) (Host, probe.Report) {
	m, outs := NewHost(c.t), Outputs{}
	for pattern, name := range names {
		outs[pattern] = c.Text(name)
	}
	m.Tool(tool, outs)
	return m, m.Probe()
}
