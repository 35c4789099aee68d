// Package supervise runs one node's workers for one generation: it starts
// them, routes their output, says how each ended, and stops them.
package supervise

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/launcher/console"
	"github.com/rankcoord/rankcoord/launcher/numa"
	"github.com/rankcoord/rankcoord/launcher/proctree"
)

// Supervisor starts the workers of one launcher, one generation after another.
type Supervisor struct {
	// Path is the program, and Args its arguments, starting with its name.
	Path string
	Args []string
	// Environ gives a worker's environment.
	Environ func(api.Assignment) []string
	// RunID is the workers' TORCHELASTIC_RUN_ID, which need not be a valid job name.
	RunID string

	Logs           *Logs
	Stdout, Stderr *console.Stream
	// Interactive is whether a person is typing, who needs to see prompts.
	Interactive bool

	Binding numa.Mode
	Machine numa.Machine
}

// Group is one generation's workers. Its methods are for one goroutine.
type Group struct {
	tree     *proctree.Tree
	workers  []*worker
	exits    chan api.Exit
	stopping atomic.Bool
}

// Start runs a worker for each assignment. They must be in local-rank order.
func (s *Supervisor) Start(assignments []api.Assignment) (_ *Group, err error) {
	cpus, err := s.bind(assignments)
	if err != nil {
		return nil, err
	}
	g := &Group{exits: make(chan api.Exit, len(assignments))}
	files, err := s.Logs.attempt(assignments[0].Generation)
	if err != nil {
		return nil, err
	}
	var commands []proctree.Command
	defer func() {
		for _, c := range commands {
			c.Stdout.Close()
			c.Stderr.Close()
		}
		if err != nil {
			g.finish(files)
			os.RemoveAll(files.scratch)
		}
	}()

	for i, a := range assignments {
		w := &worker{generation: a.Generation, rank: a.Rank}
		if w.errorFile, err = files.errorFile(a.LocalRank); err != nil {
			return nil, err
		}
		g.workers = append(g.workers, w)
		commands = append(commands, s.command(a, w.errorFile, cpus[i]))
		if w.stdout, commands[i].Stdout, err = s.capture(a, Stdout, files); err != nil {
			return nil, err
		}
		if w.stderr, commands[i].Stderr, err = s.capture(a, Stderr, files); err != nil {
			return nil, err
		}
	}
	if g.tree, err = proctree.Start(commands, files.scratch); err != nil {
		return nil, err
	}
	go g.watch(files)
	return g, nil
}

func (s *Supervisor) bind(assignments []api.Assignment) ([][]int, error) {
	if s.Binding == "" {
		return make([][]int, len(assignments)), nil
	}
	nodes := make([]*int, len(assignments))
	for i, a := range assignments {
		nodes[i] = a.Device.NUMANode
	}
	return s.Machine.Bind(s.Binding, nodes)
}

func (s *Supervisor) command(a api.Assignment, errorFile string, cpus []int) proctree.Command {
	env := s.Environ(a)
	env = setVariable(env, "TORCHELASTIC_RUN_ID", s.RunID)
	env = setVariable(env, "TORCHELASTIC_ERROR_FILE", errorFile)
	args := slices.Clone(s.Args)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "${local_rank}", fmt.Sprint(a.LocalRank))
	}
	return proctree.Command{Path: s.Path, Args: args, Env: env, CPUs: cpus}
}

func setVariable(env []string, name, value string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	return append(env, name+"="+value)
}

// Exits tells of each worker that ends before Stop or Kill is called. After
// one of those, it is closed once every process is gone and all output written.
func (g *Group) Exits() <-chan api.Exit { return g.exits }

// Signal passes sig on to the workers.
func (g *Group) Signal(sig syscall.Signal) { g.tree.Signal(sig) }

// Stop passes sig on, and kills whatever is left once grace has passed.
func (g *Group) Stop(sig syscall.Signal, grace time.Duration) {
	g.stopping.Store(true)
	g.tree.Stop(sig, grace)
}

// Kill ends the workers and their descendants at once.
func (g *Group) Kill() {
	g.stopping.Store(true)
	g.tree.Kill()
}

func (g *Group) watch(files *attempt) {
	defer close(g.exits)
	for exit := range g.tree.Exits() {
		if !g.stopping.Load() {
			g.exits <- g.workers[exit.Index].describe(exit)
		}
	}
	g.finish(files)
}

func (g *Group) finish(files *attempt) {
	for _, w := range g.workers {
		w.stdout.close()
		w.stderr.close()
	}
	files.close()
}
