package watch

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rankcoord/rankcoord/launcher/proctree"
)

// dumpSignal makes faulthandler dump the stacks. It is a real-time signal that no known library uses.
const dumpSignal = 59

// listen returns a socket that has no file, and so needs no folder and leaves nothing behind.
func listen(name string) (net.Listener, error) { return net.Listen("unix", "@"+name) }

// peerOf returns the process at the other end of a connection.
func peerOf(conn net.Conn) (pid int) {
	if raw, err := conn.(*net.UnixConn).SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			if peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
				pid = int(peer.Pid)
			}
		})
	}
	return pid
}

// signalThread sends dumpSignal to one thread, if that is asleep and so is not merely short of a core.
// It sends nothing if the script has taken the handler away, and would die of it.
func signalThread(pid, thread int) bool {
	caught, _ := strconv.ParseUint(procField(pid, "status", "SigCgt:"), 16, 64)
	asleep := strings.HasPrefix(procField(pid, fmt.Sprintf("task/%d/status", thread), "State:"), "S")
	return asleep && caught&(1<<(dumpSignal-1)) != 0 && unix.Tgkill(pid, thread, dumpSignal) == nil
}

// procField returns the value of a line in one of a process's files, or "".
func procField(pid int, file, name string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	_, rest, _ := bytes.Cut(text, []byte(name))
	value, _, _ := bytes.Cut(rest, []byte("\n"))
	return string(bytes.TrimSpace(value))
}

// measure returns the usage of some processes, by id.
func measure(pids []int) map[int]usage {
	usages := map[int]usage{}
	for pid, family := range proctree.Families(pids) {
		u := usage{at: time.Now(), state: family[0].State}
		for _, p := range family {
			read, _ := strconv.ParseInt(procField(p.PID, "io", "rchar:"), 10, 64)
			written, _ := strconv.ParseInt(procField(p.PID, "io", "wchar:"), 10, 64)
			u.cpu, u.read, u.written = u.cpu+p.CPU, u.read+read, u.written+written
		}
		usages[pid] = u
	}
	return usages
}
