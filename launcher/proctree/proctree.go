// Package proctree runs a set of commands so that nothing they start outlives
// the calling process, however that ends, unless the caller releases it.
//
// On Unix the commands are children of a keeper: this same executable, started
// again and diverted by this package's init. The keeper reads a pipe from the
// caller, and kills the whole tree when the pipe closes, which even kill -9
// brings about. On Linux it adopts orphans, so a daemon that has left its
// session is found too; other Unix systems reach only the commands' process
// groups. On Windows a job object does the keeper's work.
package proctree

import (
	"math"
	"os"
	"time"
)

// Forever is the time for which a tree may run until RunFor says otherwise.
const Forever time.Duration = math.MaxInt64

// Command is one program to run.
type Command struct {
	Path string
	// Args starts with the program's name.
	Args []string
	Env  []string
	// CPUs, if there are any, are the only ones that it may run on. Linux only.
	CPUs []int
	// The caller may close its Stdout and Stderr once Start has returned.
	Stdout, Stderr *os.File
	// Extra, unless nil, becomes its descriptor 3, and may be closed likewise. Not on Windows.
	Extra *os.File
}

// Exit is the end of one command.
type Exit struct {
	// Index is the command's place in the list given to Start.
	Index int
	// Status is the exit status, or 128 plus the number of the signal that killed it.
	Status int
	Signal string
	// Trouble says why the command could not be started, or was lost track of.
	Trouble string
	// Stopped is set if Stop or Kill reached the command before it had begun to die.
	Stopped bool
}

// Process is one that a command detached, and that Release has left running.
type Process struct {
	PID int
	// Command is its arguments, joined by spaces.
	Command string
}

// statusNotStarted is what shells give for a command that they cannot find.
const statusNotStarted = 127

// Exits delivers one Exit for each command, and is closed once the commands and
// all of their descendants are gone, which takes a call of Stop or Kill. After
// Finish it is closed once only detached processes are left.
func (t *Tree) Exits() <-chan Exit { return t.exits }

// Done is closed once every process is gone or released.
func (t *Tree) Done() <-chan struct{} { return t.done }
