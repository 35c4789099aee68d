//go:build unix

package proctree

import (
	"encoding/gob"
	"fmt"
	"os"
	"syscall"
	"time"
)

// Tree is a running set of commands. Its methods are for one goroutine.
type Tree struct {
	orders  *os.File
	encoder *gob.Encoder
	exits   chan Exit
}

// Start runs the commands, each in a session of its own and with this process's
// standard input. The directory scratch, if named, is removed after them.
func Start(commands []Command, scratch string) (*Tree, error) {
	self, err := executable()
	if err != nil {
		return nil, fmt.Errorf("find this program, to keep the workers: %w", err)
	}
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
	work := plan{Scratch: scratch}
	for _, c := range commands {
		files = append(files, c.Stdout, c.Stderr)
		work.Programs = append(work.Programs, program{Path: c.Path, Args: c.Args, Env: c.Env, CPUs: c.CPUs})
	}
	keeper, err := os.StartProcess(self, []string{keeperName}, &os.ProcAttr{
		Env:   []string{"GOMAXPROCS=1"},
		Files: files,
		// In its own session the keeper survives a kill of the caller's process group.
		Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		orders.Close()
		reports.Close()
		return nil, fmt.Errorf("start the workers' keeper: %w", err)
	}
	theirOrders.Close() // so that a write to a dead keeper fails

	t := &Tree{orders: orders, encoder: gob.NewEncoder(orders), exits: make(chan Exit, len(commands))}
	go t.collect(keeper, reports, len(commands))
	t.send(work)
	return t, nil
}

// Signal sends sig to each command, and not to its children.
func (t *Tree) Signal(sig syscall.Signal) { t.send(order{Signal: sig}) }

// Stop sends sig to the commands' process groups, gives those whose command is
// still running until grace has passed, and then kills all that is left.
func (t *Tree) Stop(sig syscall.Signal, grace time.Duration) {
	t.send(order{Signal: sig, Stop: true, Grace: grace})
}

// Kill ends the whole tree at once.
func (t *Tree) Kill() { t.orders.Close() }

// send can fail only when the keeper has ended or is about to, which collect reports.
func (t *Tree) send(message any) { _ = t.encoder.Encode(message) }

// collect passes on the keeper's reports, and stands in for it if it is killed.
func (t *Tree) collect(keeper *os.Process, reports *os.File, count int) {
	defer close(t.exits)
	defer t.orders.Close()
	defer reports.Close()

	decoder := gob.NewDecoder(reports)
	var pids []int
	_ = decoder.Decode(&pids) // on failure so does the next Decode
	ended := make([]bool, count)
	for {
		var exit Exit
		if decoder.Decode(&exit) != nil {
			break
		}
		ended[exit.Index] = true
		t.exits <- exit
	}
	state, _ := keeper.Wait()
	for i := range count {
		if ended[i] {
			continue
		}
		if i < len(pids) && pids[i] > 0 {
			_ = syscall.Kill(-pids[i], syscall.SIGKILL)
		}
		exit := killedBy(i, syscall.SIGKILL)
		exit.Trouble = fmt.Sprintf("its parent, %s, ended first (%v)", keeperName, state)
		t.exits <- exit
	}
}
