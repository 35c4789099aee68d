//go:build linux

// Package netlab gives a test several hosts on one switch, and cuts the traffic
// between them. It needs root, ip, nft and nsenter.
//
// The hosts, the switch and the test itself are each in a network namespace that
// has no name. The machine's own interfaces and firewall are never touched, and
// nothing is left behind however the test ends.
package netlab

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

const (
	insideVariable = "NETLAB_INSIDE"
	subnet         = "192.0.2."
	bridge         = "switch"
)

// Lab is the switch. The test is plugged into it too, and is never cut off.
type Lab struct {
	t     *testing.T
	hosts int
}

// Host is one machine of a Lab.
type Host struct {
	IP        string
	namespace string
}

// Run runs the calling test again, alone, in a process with a network of its
// own, and calls test there.
func Run(t *testing.T, test func(*Lab)) {
	t.Helper()
	if os.Getenv(insideVariable) == t.Name() {
		l := &Lab{t: t}
		l.run("link set lo up\nlink add name "+bridge+" address 02:00:00:00:00:01 type bridge\n"+
			"address add "+subnet+"254/24 dev "+bridge+"\nlink set "+bridge+" up\n", "ip", "-batch", "-")
		test(l)
		return
	}
	only := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run="+only)
	cmd.Env = append(os.Environ(), insideVariable+"="+t.Name())
	cmd.Stdout = t.Output()
	cmd.Stderr = cmd.Stdout
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread() // the death signal follows the thread that started the child
	defer runtime.UnlockOSThread()
	if err := cmd.Start(); err != nil {
		t.Fatalf("making a network namespace, which needs root: %v", err)
	}
	if err := cmd.Wait(); err != nil {
		t.Fatalf("the test failed in its namespace: %v", err)
	}
}

// AddHost plugs in another host.
func (l *Lab) AddHost() *Host {
	l.t.Helper()
	namespace, err := newNamespace()
	if err != nil {
		l.t.Fatalf("making a network namespace: %v", err)
	}
	l.t.Cleanup(func() { _ = namespace.Close() })
	l.hosts++
	h := &Host{IP: fmt.Sprint(subnet, l.hosts), namespace: fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), namespace.Fd())}
	l.run(fmt.Sprintf("link add name port%d type veth peer name eth0 netns %s\nlink set port%[1]d master %[3]s up\n", l.hosts, h.namespace, bridge),
		"ip", "-batch", "-")
	l.run("link set lo up\naddress add "+h.IP+"/24 dev eth0\nlink set eth0 up\n", h.Command("ip", "-batch", "-")...)
	return h
}

// newNamespace returns a file that keeps a new namespace alive.
func newNamespace() (namespace *os.File, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // never unlocked, so that nothing else runs in the namespace
		if err = syscall.Unshare(syscall.CLONE_NEWNET); err == nil {
			namespace, err = os.Open("/proc/thread-self/ns/net")
		}
	}()
	<-done
	return namespace, err
}

// Command returns the command line that runs argv on the host, in the same process.
func (h *Host) Command(argv ...string) []string {
	return append([]string{"nsenter", "--net=" + h.namespace}, argv...)
}

func (l *Lab) run(input string, argv ...string) {
	l.t.Helper()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin = strings.NewReader(input)
	if output, err := cmd.CombinedOutput(); err != nil {
		l.t.Fatalf("%s: %v\n%s%s", strings.Join(argv, " "), err, input, output)
	}
}
