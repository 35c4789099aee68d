//go:build unix

package proctree

import (
	"encoding/gob"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rankcoord/rankcoord/launcher/resident"
)

// keeperName is the keeper's whole command line. It does not hold the program's
// own name, so that killing the program by name leaves the keeper to clean up.
const keeperName = "rankcoord-keeper"

// The keeper's descriptors. Each program's stdout and stderr follow in pairs.
const (
	ordersFD = 3 + iota
	reportsFD
	firstOutputFD
)

// The caller sends a plan and then orders. The keeper answers with the programs'
// process ids and then an Exit for each. They travel as gob because arguments
// and variables need not be UTF-8.
type (
	plan struct {
		Programs []program
		Scratch  string
	}
	program struct {
		Path      string
		Args, Env []string
		CPUs      []int
	}
	order struct {
		Signal syscall.Signal
		Stop   bool
		Grace  time.Duration
	}
)

// The keeper starts here and not in main for two reasons: most of a large
// program's packages are not initialised yet, which keeps it small and quick;
// and init is locked to the main thread, to which the parent-death signal and
// the children's CPU affinity are tied.
func init() {
	if len(os.Args) != 1 || os.Args[0] != keeperName {
		return
	}
	if err := keep(); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", keeperName, err)
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

// keeper is the parent of the programs.
type keeper struct {
	reports *gob.Encoder
	// running maps the programs that have not ended, by process id, to their index.
	running map[int]int
	// groups holds the process groups that have members, and whether a stop waits for each.
	groups map[int]bool
}

func keep() error {
	// A batch system may signal every process of a job. These are caught rather
	// than ignored because children would inherit the ignoring.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGPIPE)
	childEnded := make(chan os.Signal, 1)
	signal.Notify(childEnded, unix.SIGCHLD)

	decoder := gob.NewDecoder(os.NewFile(ordersFD, "orders"))
	var work plan
	if err := decoder.Decode(&work); err != nil {
		return fmt.Errorf("read what to run: %w", err)
	}
	if work.Scratch != "" {
		defer os.RemoveAll(work.Scratch)
	}
	if err := adoptOrphans(); err != nil {
		return fmt.Errorf("become a subreaper: %w", err)
	}
	orders := make(chan order)
	go func() {
		defer close(orders)
		for {
			var o order
			if decoder.Decode(&o) != nil {
				return
			}
			orders <- o
		}
	}()

	k := keeper{
		reports: gob.NewEncoder(os.NewFile(reportsFD, "reports")),
		running: map[int]int{},
		groups:  map[int]bool{},
	}
	k.start(work.Programs)
	k.serve(orders, childEnded)
	k.sweep()
	return nil
}

// report can fail only when the caller is dead, which the end of its orders shows.
func (k *keeper) report(message any) { _ = k.reports.Encode(message) }

func (k *keeper) start(programs []program) {
	for fd := ordersFD; fd < firstOutputFD+2*len(programs); fd++ {
		syscall.CloseOnExec(fd)
	}
	pids := make([]int, len(programs))
	var failures []Exit
	for i, p := range programs {
		stdout, stderr := firstOutputFD+2*i, firstOutputFD+2*i+1
		pid, err := spawn(p, []uintptr{0, uintptr(stdout), uintptr(stderr)})
		syscall.Close(stdout)
		syscall.Close(stderr)
		if err != nil {
			trouble := fmt.Sprintf("cannot run %s: %v", p.Path, err)
			failures = append(failures, Exit{Index: i, Status: statusNotStarted, Trouble: trouble})
			continue
		}
		pids[i], k.running[pid], k.groups[pid] = pid, i, false
	}
	k.report(pids)
	for _, exit := range failures {
		k.report(exit)
	}
}

// serve returns when it is time to kill whatever is left.
func (k *keeper) serve(orders <-chan order, childEnded <-chan os.Signal) {
	var graceOver, recheck <-chan time.Time
	settled := time.After(100 * time.Millisecond)
	for graceOver == nil || k.waitsForGroup() {
		select {
		case o, ok := <-orders:
			if !ok {
				return
			}
			if !o.Stop {
				// Not to their groups: a helper that does not expect the signal would die of it.
				for pid := range k.running {
					_ = syscall.Kill(pid, o.Signal)
				}
			} else if graceOver == nil {
				// The whole group has the grace: a wrapping shell dies at
				// once, while the program under it is saving its work.
				for pid := range k.running {
					k.groups[pid] = true
				}
				graceOver = time.After(o.Grace)
				// A group's last member need not be a child, whose end is signalled.
				recheck = time.Tick(50 * time.Millisecond)
				k.signalGroups(o.Signal)
			}
		case <-graceOver:
			return
		case <-settled:
			resident.Trim()
			continue
		case <-childEnded:
		case <-recheck:
		}
		k.reap()
	}
}

func (k *keeper) waitsForGroup() bool {
	for _, awaited := range k.groups {
		if awaited {
			return true
		}
	}
	return false
}

func (k *keeper) signalGroups(sig syscall.Signal) {
	for group := range k.groups {
		_ = syscall.Kill(-group, sig) // the group may have just emptied
	}
}

// reap collects the children that have ended, and reports whether any are left.
func (k *keeper) reap() bool {
	for {
		pid, err := k.wait(syscall.WNOHANG)
		if pid > 0 {
			continue
		}
		// An empty group's number may be given to a stranger.
		for group := range k.groups {
			if _, runs := k.running[group]; !runs && syscall.Kill(-group, 0) != nil {
				delete(k.groups, group)
			}
		}
		return err == nil
	}
}

func (k *keeper) wait(options int) (int, error) {
	var status syscall.WaitStatus
	pid, err := syscall.Wait4(-1, &status, options, nil)
	for err == syscall.EINTR {
		pid, err = syscall.Wait4(-1, &status, options, nil)
	}
	if index, ok := k.running[pid]; ok {
		delete(k.running, pid)
		if status.Signaled() {
			k.report(killedBy(index, status.Signal()))
		} else {
			k.report(Exit{Index: index, Status: status.ExitStatus()})
		}
	}
	return pid, err
}

// sweep kills the tree from the top: each death hands the keeper new orphans.
// Only children are killed by number, since theirs cannot have been reused.
func (k *keeper) sweep() {
	k.signalGroups(syscall.SIGKILL)
	for k.reap() {
		orphans := children()
		if len(orphans)+len(k.running) == 0 {
			return
		}
		for _, pid := range orphans {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		_, _ = k.wait(0)
	}
}

func killedBy(index int, sig syscall.Signal) Exit {
	name := unix.SignalName(sig)
	if name == "" {
		name = sig.String()
	}
	return Exit{Index: index, Status: 128 + int(sig), Signal: name}
}
