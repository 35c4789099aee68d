//go:build unix

package proctree

import (
	"io"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"
)

const (
	// detachTime is how long a leftover has to detach. A script that ends with
	// `nohup upload &` is gone before its child has become nohup.
	detachTime = time.Second
	// discarderName starts the command line of the process that Discard leaves.
	discarderName = "rankcoord-discard"
)

// process is a descendant of the keeper.
type process struct {
	pid, parent, group int
	ignoresHangup      bool
	// handled has a bit for each signal that it catches or blocks.
	handled int
}

// finish kills what the programs have left behind without detaching it, and
// reports whether anything else remains.
func (k *keeper) finish() (kept bool) {
	for start := time.Now(); k.reap() && len(k.running) == 0; time.Sleep(20 * time.Millisecond) {
		if k.pause.due() {
			k.freeze()
		}
		all := descendants()
		attached := k.attached(all)
		if len(attached) == 0 {
			return len(all) > 0
		}
		if time.Since(start) > detachTime {
			killed := false
			for _, pid := range attached {
				killed = syscall.Kill(pid, syscall.SIGKILL) == nil || killed
			}
			// What cannot be killed, or is the zombie of a detached parent, will not go.
			if !killed || time.Since(start) > 2*detachTime {
				return true
			}
		}
	}
	return false
}

// attached picks the processes that nobody meant to outlast the programs. One
// is detached if it has left their process groups, as setsid and a daemon's
// double fork do, if it runs under nohup, or if its parent is detached.
func (k *keeper) attached(all []process) (pids []int) {
	detached := map[int]bool{}
	for _, p := range all {
		_, inGroup := k.groups[p.group]
		if detached[p.pid] = !inGroup || p.ignoresHangup || detached[p.parent]; !detached[p.pid] {
			pids = append(pids, p.pid)
		}
	}
	return pids
}

// orphans lists the keeper's living children, which stand for their own descendants.
func orphans() (found []Process) {
	for _, p := range descendants() {
		if p.parent == os.Getpid() && !dying(p.pid) {
			found = append(found, Process{PID: p.pid, Command: commandLine(p.pid)})
		}
	}
	return found
}

// Discard leaves a process behind that reads the pipes to their ends, so that a
// released process can go on printing. It holds none of the caller's own streams.
func Discard(pipes []*os.File) error {
	args, files := []string{discarderName}, make([]*os.File, 3)
	for _, pipe := range pipes {
		args, files = append(args, strconv.Itoa(len(files))), append(files, pipe)
	}
	discarder, err := startSelf(args, files)
	if err == nil {
		go func() { _, _ = discarder.Wait() }()
	}
	return err
}

func discard(pipes int) {
	_ = os.Chdir("/") // so as to keep no file system busy
	var all sync.WaitGroup
	for i := range pipes {
		all.Go(func() { _, _ = io.Copy(io.Discard, os.NewFile(uintptr(3+i), "output")) })
	}
	all.Wait()
}
