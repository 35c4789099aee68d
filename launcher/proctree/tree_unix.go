//go:build unix

package proctree

import (
	"encoding/gob"
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

// Tree is a running set of commands. Only PIDs and Release wait for the keeper.
type Tree struct {
	orders *os.File
	// unsent holds the orders that the keeper has yet to be sent, and queued says that there are some.
	mu     sync.Mutex
	unsent []order
	queued chan struct{}

	// pids may be read once started is closed.
	pids    []int
	started chan struct{}

	exits chan Exit
	done  chan struct{}
	// released may be read once done is closed.
	released []Process
}

// Start runs the commands, each in a session of its own and with this process's
// standard input. The directory scratch, if named, is removed after them.
func Start(commands []Command, scratch string) (*Tree, error) {
	theirOrders, orders, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirOrders.Close()
	reports, theirReports, err := os.Pipe()
	if err != nil {
		orders.Close()
		return nil, err
	}
	defer theirReports.Close()

	files := []*os.File{os.Stdin, nil, os.Stderr, ordersFD: theirOrders, reportsFD: theirReports}
	work := setup{Scratch: scratch, Slurm: underSlurm()}
	for _, c := range commands {
		files = append(files, c.Stdout, c.Stderr)
		if c.Extra != nil {
			files = append(files, c.Extra)
		}
		work.Programs = append(work.Programs, program{Path: c.Path, Args: c.Args, Env: c.Env, CPUs: c.CPUs, Extra: c.Extra != nil})
	}
	keeper, err := startSelf([]string{keeperName}, files)
	if err != nil {
		orders.Close()
		reports.Close()
		return nil, fmt.Errorf("start the workers' keeper: %w", err)
	}
	theirOrders.Close() // so that a write to a dead keeper fails

	t := &Tree{
		orders: orders, queued: make(chan struct{}, 1), pids: make([]int, len(commands)), started: make(chan struct{}),
		exits: make(chan Exit, len(commands)), done: make(chan struct{}),
	}
	go t.collect(keeper, reports, len(commands))
	// A write fails only when the keeper has ended or is about to, which collect reports.
	encoder := gob.NewEncoder(orders)
	_ = encoder.Encode(work)
	go t.forward(encoder)
	return t, nil
}

// startSelf starts this program again, in a session of its own, where it
// survives a kill of the caller's process group.
func startSelf(args []string, files []*os.File) (*os.Process, error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	return os.StartProcess(self, args, &os.ProcAttr{Env: []string{"GOMAXPROCS=1"}, Files: files, Sys: &syscall.SysProcAttr{Setsid: true}})
}

// PIDs returns each command's process id, or 0 for one that could not be started.
func (t *Tree) PIDs() []int {
	<-t.started
	return slices.Clone(t.pids)
}

// RemoveAfterwards names the scratch directory of a tree that was started without one.
func (t *Tree) RemoveAfterwards(scratch string) {
	t.send(order{Verb: removeAfterwards, Scratch: scratch})
}

// KillOne ends one command and its process group at once.
func (t *Tree) KillOne(index int) { t.send(order{Verb: killOne, Index: index}) }

// Signal sends sig to each command, and not to its children.
func (t *Tree) Signal(sig syscall.Signal) { t.send(order{Verb: pass, Signal: sig}) }

// Stop sends sig to the commands' process groups, gives those whose command is
// still running until grace has passed, and then kills all that is left.
// A paused tree is killed at once.
func (t *Tree) Stop(sig syscall.Signal, grace time.Duration) {
	t.send(order{Verb: stop, Signal: sig, Grace: grace})
}

// Kill ends the whole tree at once.
func (t *Tree) Kill() { t.orders.Close() }

// RunFor resumes the tree if it is paused, and has the keeper pause it once d
// has passed, unless RunFor is called again.
func (t *Tree) RunFor(d time.Duration) {
	now := clock()
	t.send(order{Verb: runUntil, Until: now + min(max(d, 0), Forever-now)})
}

// Finish is for when every command has ended. It kills what they left behind,
// except for processes that were detached on purpose: those wait for Kill or Release.
func (t *Tree) Finish() { t.send(order{Verb: finish}) }

// Release leaves running what Finish has kept, and returns it.
func (t *Tree) Release() []Process {
	t.send(order{Verb: release})
	<-t.done
	return t.released
}

// send queues an order. Of several deadlines in a row only the last matters,
// so the queue does not grow behind a keeper that is frozen.
func (t *Tree) send(o order) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if last := len(t.unsent) - 1; last >= 0 && o.Verb == runUntil && t.unsent[last].Verb == runUntil {
		t.unsent = t.unsent[:last]
	}
	t.unsent = append(t.unsent, o)
	select {
	case t.queued <- struct{}{}:
	default:
	}
}

func (t *Tree) forward(encoder *gob.Encoder) {
	for {
		select {
		case <-t.queued:
		case <-t.done:
			return
		}
		t.mu.Lock()
		orders := t.unsent
		t.unsent = nil
		t.mu.Unlock()
		for _, o := range orders {
			_ = encoder.Encode(o)
		}
	}
}

// collect passes on the keeper's reports, and stands in for it if it is killed.
func (t *Tree) collect(keeper *os.Process, reports *os.File, count int) {
	closeExits := sync.OnceFunc(func() { close(t.exits) })
	defer closeExits()
	defer close(t.done)
	defer t.orders.Close()
	defer reports.Close()

	decoder := gob.NewDecoder(reports)
	var first report
	_ = decoder.Decode(&first) // the next one fails too
	copy(t.pids, first.PIDs)
	close(t.started)

	ended := make([]bool, count)
	for {
		var r report
		if decoder.Decode(&r) != nil {
			break
		}
		t.released = r.Released
		if r.Exit != nil {
			ended[r.Exit.Index] = true
			t.exits <- *r.Exit
		}
		if r.Finished {
			closeExits()
		}
	}
	state, _ := keeper.Wait()
	for i := range count {
		if ended[i] {
			continue
		}
		if t.pids[i] > 0 {
			_ = syscall.Kill(-t.pids[i], syscall.SIGKILL)
		}
		exit := killedBy(i, syscall.SIGKILL)
		exit.Trouble = fmt.Sprintf("its parent, %s, ended first (%v)", keeperName, state)
		t.exits <- exit
	}
}
