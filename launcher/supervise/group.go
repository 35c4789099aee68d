package supervise

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/launcher/proctree"
)

// Forever is how long workers may run until RunFor says otherwise.
const Forever = proctree.Forever

// StopSignals lists the signals that end any program. A supervisor catches them, to give its workers their grace.
func StopSignals() []syscall.Signal {
	return []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT}
}

// Process is one that a worker detached, and that Release has left running.
type Process = proctree.Process

// Group is one generation's workers. Its methods are for one goroutine.
type Group struct {
	tree    *proctree.Tree
	workers []*worker
	pipes   []*pipe
	files   *attempt
	memory  *oomWatch
	exits   chan api.Exit
	// warm is nil unless the workers were standbys.
	warm func() bool

	stopped, finished bool
	// releasing hands the pipes on to another reader when the output is closed.
	releasing atomic.Bool
	// done is closed once every process is gone or released, and the output is closed.
	done chan struct{}
}

func newGroup(size int, files *attempt) *Group {
	return &Group{files: files, memory: newOOMWatch(os.DirFS("/")), exits: make(chan api.Exit, size), done: make(chan struct{})}
}

// Exits tells of each worker that ends by itself. Of those that Stop or Kill
// ends, it tells only of any whose own error had come to light before, and gives
// it status 1. It is closed once Stop, Kill or Finish has run its course, and
// the workers' output has been passed on.
func (g *Group) Exits() <-chan api.Exit { return g.exits }

// PIDs returns the workers' process ids by local rank, with 0 for one that could
// not be started. It waits until they have been. Any goroutine may call it.
func (g *Group) PIDs() []int { return g.tree.PIDs() }

// KillWorker cuts short one worker's part of a Stop's grace, and kills its
// process group too. Any goroutine may call it.
func (g *Group) KillWorker(localRank int) { g.tree.KillOne(localRank) }

// Warm reports whether every worker was a standby, and has kept what it imported. One that
// finds that out of date starts over, so the answer is final only once the workers are under way.
func (g *Group) Warm() bool { return g.warm != nil && g.warm() }

// Signal passes sig on to the workers.
func (g *Group) Signal(sig syscall.Signal) { g.tree.Signal(sig) }

// RunFor resumes the workers if they are paused, and pauses them and all their
// descendants once d has passed, unless it is called again. The timer is the
// keeper's, so it fires even if this process is frozen, and it goes on running
// after Stop and Finish. RunFor never waits. On Windows it does nothing.
func (g *Group) RunFor(d time.Duration) { g.tree.RunFor(d) }

// Stop passes sig on, and kills whatever is left once grace has passed. Paused
// workers are killed at once, and never run again.
func (g *Group) Stop(sig syscall.Signal, grace time.Duration) {
	g.noteErrors()
	g.tree.Stop(sig, grace)
}

// Kill ends the workers and their descendants at once. After Finish, when Exits
// has nothing more to tell, it also waits until they are gone.
func (g *Group) Kill() {
	g.noteErrors()
	g.tree.Kill()
	if g.finished {
		<-g.done
	}
}

// Finish is for when all the workers have exited with status 0. It ends what
// they left behind, but keeps any process that was detached on purpose until
// Kill or Release is called, or this process dies.
func (g *Group) Finish() {
	g.finished = true
	g.tree.Finish()
}

// Release leaves running the processes that Finish has kept, and returns them.
// What they print from then on is discarded.
func (g *Group) Release() []Process {
	g.releasing.Store(true)
	released := g.tree.Release()
	<-g.done
	return released
}

// noteErrors looks for errors that have come to light, before the first stop can cause more.
func (g *Group) noteErrors() {
	if g.stopped || g.finished {
		return
	}
	g.stopped = true
	// A file system that hangs must not keep the workers from being stopped.
	ctx, cancel := context.WithTimeout(context.Background(), catchUpLimit)
	defer cancel()
	var all sync.WaitGroup
	for _, w := range g.workers {
		all.Go(func() { w.noteError(ctx) })
	}
	go func() {
		all.Wait()
		cancel()
	}()
	<-ctx.Done()
}

func (g *Group) watch() {
	defer close(g.done)
	samples := time.NewTicker(oomPeriod)
	defer samples.Stop()
	for exits := g.tree.Exits(); exits != nil; {
		select {
		case <-samples.C:
			g.memory.sample()
		case exit, open := <-exits:
			if !open {
				exits = nil
			} else if report := g.workers[exit.Index].describe(exit, g.memory); report != nil {
				g.exits <- *report
			}
		}
	}
	select {
	case <-g.tree.Done():
		defer close(g.exits)
	default: // detached processes are kept, and their output is still shown
		for _, p := range g.pipes {
			p.catchUp(context.Background())
		}
		close(g.exits)
		<-g.tree.Done()
	}
	g.closeOutput()
}

func (g *Group) closeOutput() {
	var open []*os.File
	for _, p := range g.pipes {
		if p.leave() {
			defer p.reader.Close()
			open = append(open, p.reader)
		}
	}
	if g.releasing.Load() && len(open) > 0 {
		if err := proctree.Discard(open); err != nil {
			fmt.Fprintf(g.files.warnings.Writer(), "the processes that were left running will fail if they print: %v\n", err)
		}
	}
	g.files.close()
}
