//go:build unix

package proctree

import (
	"encoding/gob"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The keeper starts here and not in main for two reasons: most of a large
// program's packages are not initialised yet, which keeps it small and quick;
// and init is locked to the main thread, to which the parent-death signal and
// the children's CPU affinity are tied.
func init() {
	if len(os.Args) == 0 {
		return
	}
	switch os.Args[0] {
	case keeperName:
		if err := keep(); err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", keeperName, err)
			syscall.Exit(1)
		}
	case discarderName:
		discard(len(os.Args) - 1)
	default:
		return
	}
	syscall.Exit(0)
}

// keeper is the parent of the programs.
type keeper struct {
	reports *gob.Encoder
	// pids has each program's process id, which is also its group's.
	pids []int
	// running maps the programs that have not ended, by process id, to their index.
	running map[int]int
	// groups holds the process groups that have members, and whether a stop waits for each.
	groups map[int]bool
	// stopped holds the programs that were alive and well when the stop came. It is nil until then.
	stopped map[int]bool
	pause   pause
	scratch string
}

func keep() error {
	// A batch system may signal every process of a job. These are caught rather
	// than ignored because children would inherit the ignoring.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGPIPE)
	childEnded := make(chan os.Signal, 1)
	signal.Notify(childEnded, unix.SIGCHLD)

	decoder := gob.NewDecoder(os.NewFile(ordersFD, "orders"))
	var work setup
	if err := decoder.Decode(&work); err != nil {
		return fmt.Errorf("read what to run: %w", err)
	}
	k := keeper{
		reports: gob.NewEncoder(os.NewFile(reportsFD, "reports")),
		running: map[int]int{},
		groups:  map[int]bool{},
		pause:   pause{at: Forever},
		scratch: work.Scratch,
	}
	defer func() { _ = os.RemoveAll(k.scratch) }()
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

	var heeded <-chan order = orders
	if work.Slurm {
		heeded = withoutRepeats(orders)
	}
	k.start(work.Programs)
	if released := k.serve(heeded, childEnded); !released {
		k.sweep()
	}
	return nil
}

// report can fail only when the caller is dead, which the end of its orders shows.
func (k *keeper) report(message report) { _ = k.reports.Encode(message) }

func (k *keeper) start(programs []program) {
	files, next := make([][]uintptr, len(programs)), uintptr(firstOutputFD)
	for i, p := range programs {
		if files[i], next = []uintptr{0, next, next + 1}, next+2; p.Extra {
			files[i], next = append(files[i], next), next+1
		}
	}
	for fd := ordersFD; fd < int(next); fd++ {
		syscall.CloseOnExec(fd)
	}
	k.pids = make([]int, len(programs))
	var failures []Exit
	for i, p := range programs {
		pid, err := spawn(p, files[i])
		for _, fd := range files[i][1:] {
			syscall.Close(int(fd))
		}
		if err != nil {
			trouble := fmt.Sprintf("cannot run %s: %v", p.Path, err)
			failures = append(failures, Exit{Index: i, Status: statusNotStarted, Trouble: trouble})
			continue
		}
		k.pids[i], k.running[pid], k.groups[pid] = pid, i, false
	}
	k.report(report{PIDs: k.pids})
	for _, exit := range failures {
		k.report(report{Exit: &exit})
	}
}

// serve returns when it is time to kill whatever is left, or has released it.
func (k *keeper) serve(orders <-chan order, childEnded <-chan os.Signal) (released bool) {
	var graceOver, recheck <-chan time.Time
	for graceOver == nil || k.waitsForGroup() {
		select {
		case o, ok := <-orders:
			switch {
			case !ok, o.Verb == stop && k.pause.due():
				return false
			case o.Verb == stop && graceOver == nil:
				k.stop(o.Signal)
				graceOver = time.After(o.Grace)
				// A group's last member need not be a child, whose end is signalled.
				recheck = time.Tick(50 * time.Millisecond)
			case o.Verb == pass:
				// Not to their groups: a helper that does not expect the signal would die of it.
				for pid := range k.running {
					_ = syscall.Kill(pid, o.Signal)
				}
			case o.Verb == killOne:
				k.kill(o.Index)
			case o.Verb == removeAfterwards:
				k.scratch = o.Scratch
			case o.Verb == runUntil:
				k.runUntil(o.Until)
			case o.Verb == finish:
				if !k.finish() {
					return false
				}
				k.report(report{Finished: true})
			case o.Verb == release:
				k.runUntil(Forever)
				k.report(report{Released: orphans()})
				return true
			}
		case <-k.pause.timer:
			k.freeze()
		case <-graceOver:
			return false
		case <-childEnded:
		case <-recheck:
		}
		k.reap()
	}
	return false
}

// stop signals the programs' groups. The whole group has the grace: a wrapping
// shell dies at once, while the program under it is saving its work.
func (k *keeper) stop(sig syscall.Signal) {
	k.noteStop()
	for pid := range k.running {
		k.groups[pid] = true
	}
	k.signalGroups(sig)
}

// kill ends one program's group, which may have outlived the program.
func (k *keeper) kill(index int) {
	if _, exists := k.groups[k.pids[index]]; exists {
		_ = syscall.Kill(-k.pids[index], syscall.SIGKILL)
	}
}

// noteStop tells the programs that the first stop will end from those that are
// ending by themselves. A large one can take seconds to die, long after its
// peers have noticed.
func (k *keeper) noteStop() {
	if k.stopped != nil {
		return
	}
	k.reap()
	k.stopped = map[int]bool{}
	for pid := range k.running {
		k.stopped[pid] = !dying(pid)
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
		exit := Exit{Index: index, Status: status.ExitStatus()}
		if status.Signaled() {
			exit = killedBy(index, status.Signal())
		}
		exit.Stopped = k.stopped[pid]
		k.report(report{Exit: &exit})
	}
	return pid, err
}

// sweep kills the whole tree, and then whatever was forked meanwhile.
func (k *keeper) sweep() {
	k.noteStop()
	if !k.pause.frozen {
		k.signalGroups(syscall.SIGKILL)
	}
	for k.reap() {
		left := descendants()
		// Children go first. When a parent's death orphans a stopped process
		// group, the kernel continues the group, and a paused process would run.
		for _, p := range slices.Backward(left) {
			_ = syscall.Kill(p.pid, syscall.SIGKILL)
		}
		if len(left)+len(k.running) == 0 {
			break
		}
		k.signalGroups(syscall.SIGKILL)
		_, _ = k.wait(0)
	}
	k.signalGroups(syscall.SIGKILL) // for systems where orphans are not the keeper's children
}

func killedBy(index int, sig syscall.Signal) Exit {
	name := unix.SignalName(sig)
	if name == "" {
		name = sig.String()
	}
	return Exit{Index: index, Status: 128 + int(sig), Signal: name}
}
