//go:build linux

// Package docker gives a test a real Docker engine of its own. It needs root,
// and Debian's docker.io, iptables and jq.
//
// The engine has its own network, mount and PID namespaces, and no route out.
// Nothing of it is left behind however the test ends.
package docker

import (
	"crypto/rand"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

var (
	//go:embed engine.sh
	engineScript string
	//go:embed runtime.sh
	runtimeScript string
)

// Engine is a running dockerd.
type Engine struct {
	proc string // the folder in /proc of a process that has its network and its mounts
	env  []string
}

// Start starts an engine that has no images.
func Start(t *testing.T) *Engine {
	t.Helper()
	// The script outlives a test that is killed, to clean up. So it has a session of
	// its own, and a log that does not break when the test has gone.
	log, err := os.Create(rig.File(t, "engine.log", ""))
	rig.Must(t, err)
	defer log.Close()
	cmd := exec.Command("sh", "-c", engineScript, "engine", "rankcoord-"+rand.Text(), rig.File(t, "runtime", runtimeScript))
	cmd.Stderr, cmd.SysProcAttr = log, &syscall.SysProcAttr{Setsid: true}
	lifeline, err := cmd.StdinPipe()
	rig.Must(t, err)
	stdout, err := cmd.StdoutPipe()
	rig.Must(t, err)
	rig.Must(t, cmd.Start())
	t.Cleanup(func() {
		_ = lifeline.Close()
		if err := cmd.Wait(); err != nil {
			t.Errorf("stopping the engine: %v", err)
		}
		if text := rig.Text(t, log.Name()); t.Failed() {
			t.Logf("dockerd\n%s", text[max(len(text)-2000, 0):])
		}
	})
	var pid int
	_, err = fmt.Fscan(stdout, &pid)
	rig.Must(t, err)

	e := &Engine{proc: fmt.Sprint("/proc/", pid)}
	// The socket's name is not Docker's usual one, so this path leads to no other
	// engine in the moment before the process has mounts of its own.
	e.env = append(slices.DeleteFunc(rig.Env(t), namesAnotherServer),
		"DOCKER_HOST=unix://"+e.proc+"/root/run/engine.sock", "DOCKER_BUILDKIT=0")
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s", e.describeContainers())
		}
	})
	rig.Eventually(t, "dockerd to answer", func() error {
		_, err := e.Program("docker", "version").Output(t)
		return err
	})
	return e
}

func namesAnotherServer(entry string) bool {
	name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
	return strings.HasSuffix(name, "_PROXY") ||
		slices.ContainsFunc([]string{"DOCKER_", "COMPOSE_", "BUILDX_", "KUBE", "HELM_"}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// Program returns a program that runs in the checkout as on the engine's host:
// it reaches containers' addresses, and Docker's clients talk to this engine.
func (e *Engine) Program(argv ...string) rig.Program {
	return rig.Program{Argv: append([]string{"nsenter", "--net=" + e.proc + "/ns/net"}, argv...), Env: slices.Clone(e.env), Dir: rig.Root()}
}

// Run runs such a program to its end, and returns its standard output less the last newline.
func (e *Engine) Run(t *testing.T, argv ...string) string {
	t.Helper()
	output, err := e.Program(argv...).Output(t)
	rig.Must(t, err)
	return strings.TrimSuffix(output, "\n")
}

// Inspect returns what a template, such as {{.State.Status}}, says of a container.
func (e *Engine) Inspect(t *testing.T, container, template string) string {
	t.Helper()
	return e.Run(t, "docker", "container", "inspect", "--format", template, container)
}

// Crash kills a container's first process behind the engine's back, as the kernel does when memory
// runs out. `docker kill` will not do: it counts as a stop, after which no restart policy applies.
func (e *Engine) Crash(t *testing.T, container string) {
	t.Helper()
	e.Run(t, "nsenter", "--pid="+e.proc+"/ns/pid_for_children", "sh", "-c", `kill -KILL "$0"`, e.Inspect(t, container, "{{.State.Pid}}"))
}

// AwaitOutput returns once a container has written each of some texts, to either stream.
func (e *Engine) AwaitOutput(t *testing.T, container string, texts ...string) {
	t.Helper()
	rig.Eventually(t, "the output of "+container, func() error {
		output := e.Run(t, "sh", "-c", `docker logs "$0" 2>&1`, container)
		for _, text := range texts {
			if !strings.Contains(output, text) {
				return fmt.Errorf("it lacks %q: %s", text, output)
			}
		}
		return nil
	})
}

// describeContainers returns each container's state and last lines, for a test that has failed.
func (e *Engine) describeContainers() []byte {
	cmd := exec.Command("sh", "-c", `docker ps --all --format '{{.Names}} {{.Status}}' |
		while read -r name status; do echo "== $name: $status"; docker logs --tail 15 "$name"; done`)
	cmd.Env = e.env
	output, _ := cmd.CombinedOutput() // its errors are part of the description
	return output
}
