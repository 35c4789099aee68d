package worker

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/term"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/workerenv"
	"github.com/rankcoord/rankcoord/launcher/proctree"
)

// cannotRun is the status that a shell gives a command which it could not start.
const cannotRun = 126

// Run runs a command in an assignment's environment and with this process's
// streams, passing signals on to it. Nothing that the command starts outlives
// it. The exit is fit to report even when there is an error.
func Run(a api.Assignment, path string, args []string) (api.Exit, error) {
	var output tail
	ended, err := run(proctree.Command{Path: path, Args: args, Env: workerenv.Apply(os.Environ(), a)}, &output)
	exit := api.Exit{Generation: a.Generation, Rank: a.Rank, Status: ended.Status, Signal: ended.Signal}
	if err != nil {
		err = fmt.Errorf("run %s: %w", args[0], err)
		exit.Output = err.Error()
	} else if exit.Status != 0 {
		exit.Output = output.String()
	}
	return exit, err
}

func run(command proctree.Command, output io.Writer) (proctree.Exit, error) {
	signals := make(chan os.Signal, 8)
	for _, sig := range passedSignals() {
		if sig != syscall.SIGHUP || !signal.Ignored(sig) { // nohup means it
			signal.Notify(signals, sig)
		}
	}
	defer signal.Stop(signals)

	stderr, finish, err := copyStderr(output)
	if err != nil {
		return proctree.Exit{Status: cannotRun}, err
	}
	defer finish()
	command.Stdout, command.Stderr = os.Stdout, stderr
	tree, err := proctree.Start([]proctree.Command{command}, "")
	if err != nil {
		return proctree.Exit{Status: cannotRun}, err
	}
	for {
		select {
		case sig := <-signals:
			tree.Signal(sig.(syscall.Signal))
		case exit := <-tree.Exits():
			tree.Kill()
			<-tree.Exits() // closed once the descendants are gone
			if exit.Trouble != "" {
				err = errors.New(exit.Trouble)
			}
			return exit, err
		}
	}
}

// copyStderr returns a stderr for the worker that also goes to w. A terminal
// is handed over as it is, since programs draw on one in ways that a pipe would stop.
func copyStderr(w io.Writer) (stderr *os.File, finish func(), err error) {
	if term.IsTerminal(int(os.Stderr.Fd())) {
		return os.Stderr, func() {}, nil
	}
	pipe, stderr, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		defer pipe.Close()
		if _, err := io.Copy(io.MultiWriter(w, os.Stderr), pipe); err != nil {
			_, _ = io.Copy(w, pipe) // a full disk under the log must not block the worker
		}
	}()
	return stderr, func() {
		stderr.Close()
		<-copied
	}, nil
}
