package proctree

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// stat is the fields of /proc/PID/stat that follow the name.
type stat [][]byte

// Fields of /proc/PID/stat, numbered as proc(5) does.
const (
	stateField   = 3
	parentField  = 4
	groupField   = 5
	flagsField   = 9
	pendingField = 31
	blockedField = 32
	ignoredField = 33
	caughtField  = 34
)

func readStat(pid int) stat {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return bytes.Fields(text[bytes.LastIndexByte(text, ')')+1:]) // the name may hold any text
}

// number is 0 for a process that has gone.
func (s stat) number(field int) (n int) {
	if field-stateField < len(s) {
		n, _ = strconv.Atoi(string(s[field-stateField]))
	}
	return n
}

func (s stat) lists(field int, sig syscall.Signal) bool { return s.number(field)&(1<<(sig-1)) != 0 }

// descendants lists this process's descendants, each after its parent. It reads
// all of /proc because the kernel's own list of children is optional, and may
// skip some while others end. The kernel gives out process ids in turn, so one
// that is signalled straight away cannot have passed to a stranger.
func descendants() []process {
	entries, _ := os.ReadDir("/proc")
	children := map[int][]process{}
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			s := readStat(pid)
			p := process{pid: pid, parent: s.number(parentField), group: s.number(groupField), ignoresHangup: s.lists(ignoredField, syscall.SIGHUP)}
			p.handled = s.number(caughtField) | s.number(blockedField)
			children[p.parent] = append(children[p.parent], p)
		}
	}
	found := children[os.Getpid()]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
	}
	return found
}

// dying reports whether a process is exiting, dumping core, or has been killed.
func dying(pid int) bool {
	const exiting, signalled = 0x4, 0x400 // the kernel's PF_EXITING and PF_SIGNALED
	s := readStat(pid)
	return s.number(flagsField)&(exiting|signalled) != 0 || s.lists(pendingField, syscall.SIGKILL)
}

func commandLine(pid int) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return strings.TrimSpace(strings.ReplaceAll(string(text), "\x00", " "))
}
