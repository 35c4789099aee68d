//go:build unix

package proctree

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// keeperName is the keeper's whole command line. It does not hold the program's
// own name, so that killing the program by name leaves the keeper to clean up.
const keeperName = "rankcoord-keeper"

// The keeper's descriptors. Each program's stdout, stderr and any extra one follow in turn.
const (
	ordersFD = 3 + iota
	reportsFD
	firstOutputFD
)

// The caller sends a setup and then orders, and the keeper answers with reports.
// They travel as gob because arguments and variables need not be UTF-8.
type (
	setup struct {
		Programs []program
		Scratch  string
		// Slurm is set where that may signal the programs itself.
		Slurm bool
	}
	program struct {
		Path      string
		Args, Env []string
		CPUs      []int
		Extra     bool
	}
	order struct {
		Verb   verb
		Signal syscall.Signal
		Grace  time.Duration
		// Index is that of the program that the order is about.
		Index int
		// Until is a reading of clock, so that an order that is read late gives no extra time.
		Until time.Duration
		// Scratch replaces the setup's.
		Scratch string
	}
	// A report has one of its fields set.
	report struct {
		PIDs     []int
		Exit     *Exit
		Finished bool
		Released []Process
	}
)

type verb int

const (
	pass verb = iota
	stop
	killOne
	runUntil
	finish
	release
	removeAfterwards
)

// clock reads a monotonic clock that the caller and the keeper share.
func clock() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // every Unix has this clock
	return time.Duration(now.Nano())
}
