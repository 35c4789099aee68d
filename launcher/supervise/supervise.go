// Package supervise runs one node's workers for one generation: it starts
// them, routes their output, pauses and stops them, and says how each ended.
package supervise

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"golang.org/x/term"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/workerenv"
	"github.com/rankcoord/rankcoord/launcher/console"
	"github.com/rankcoord/rankcoord/launcher/hook"
	"github.com/rankcoord/rankcoord/launcher/proctree"
)

// Starter starts the workers of one node, one generation after another.
type Starter struct {
	// Path is the program, and Args its arguments, starting with its name.
	Path string
	Args []string
	// ArgsOf, if set, gives a worker's own arguments in place of Args.
	ArgsOf func(localRank int) []string
	// Environ gives a worker's environment.
	Environ func(api.Assignment) []string
	// RunID, unless empty, is the workers' TORCHELASTIC_RUN_ID. It need not be a valid job name.
	RunID string

	// Logs may be nil.
	Logs           *Logs
	Stdout, Stderr *console.Stream
	// Direct is for wrapping one command, which then writes straight to this process's stdout. It does
	// to stderr too if that is a terminal, on which programs draw in ways that a pipe would stop.
	// Any other stderr is copied to Stderr as it comes.
	Direct bool

	Binding Binding

	standbys    *Standbys
	hookWarning sync.Once
	// beforeStart, if set, is called by each Start.
	beforeStart func()
}

// Start runs a worker for each assignment. They must be in local-rank order.
func (s *Starter) Start(assignments []api.Assignment) (*Group, error) {
	cpus, err := s.Binding.cpus(assignments)
	if err != nil {
		return nil, err
	}
	if s.beforeStart != nil {
		s.beforeStart()
	}
	g := newGroup(len(assignments), newAttempt(cmp.Or(s.Logs, new(Logs)), assignments[0].Generation, s.Stderr))
	commands := make([]proctree.Command, len(assignments))
	for i, a := range assignments {
		if commands[i], err = s.prepare(g, a); err != nil {
			break
		}
		commands[i].CPUs = cpus[i]
	}
	if err == nil && s.standbys != nil {
		err = s.standbys.start(g, commands, assignments)
	} else if err == nil {
		g.tree, err = proctree.Start(commands, g.files.scratch)
	}
	for _, p := range g.pipes {
		p.writer.Close()
	}
	if err != nil {
		g.closeOutput()
		_ = os.RemoveAll(g.files.scratch)
		return nil, err
	}
	go g.watch()
	return g, nil
}

// prepare adds a worker to g, and returns the command that runs it.
func (s *Starter) prepare(g *Group, a api.Assignment) (c proctree.Command, err error) {
	w := &worker{generation: a.Generation, rank: a.Rank, errorFile: g.files.errorFile(a.LocalRank)}
	g.workers = append(g.workers, w)

	c = s.command(a, w.errorFile)
	if !s.Direct {
		if w.stdout, err = s.capture(a, Stdout, g.files); err != nil {
			return c, err
		}
		g.pipes, c.Stdout = append(g.pipes, w.stdout), w.stdout.writer
	}
	if !s.Direct || !term.IsTerminal(int(os.Stderr.Fd())) {
		if w.stderr, err = s.capture(a, Stderr, g.files); err != nil {
			return c, err
		}
		g.pipes, c.Stderr = append(g.pipes, w.stderr), w.stderr.writer
	}
	return c, nil
}

// command returns what runs a worker, with this process's own streams.
func (s *Starter) command(a api.Assignment, errorFile string) proctree.Command {
	c := proctree.Command{Path: s.Path, Args: slices.Clone(s.Args), Env: s.Environ(a), Stdout: os.Stdout, Stderr: os.Stderr}
	if s.RunID != "" {
		c.Env = workerenv.Set(c.Env, "TORCHELASTIC_RUN_ID", s.RunID)
	}
	if errorFile != "" {
		c.Env = workerenv.Set(c.Env, "TORCHELASTIC_ERROR_FILE", errorFile)
	}
	if s.ArgsOf != nil {
		c.Args = s.ArgsOf(a.LocalRank)
	}
	if !s.Direct {
		c.Env = s.hooked(c.Env)
	}
	return c
}

// hooked adds what loads the Python hook, which workers can do without.
func (s *Starter) hooked(env []string) []string {
	env, err := hook.Install(env)
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		s.hookWarning.Do(func() { fmt.Fprintf(s.Stderr.Writer(), "restarts will be cold, and hangs unexplained: %v\n", err) })
	}
	return env
}
