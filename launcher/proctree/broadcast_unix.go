//go:build unix

package proctree

import (
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

// Slurm signals either a task's first process or all of them, as its proctrack plugin has it.
// A worker that got a signal from both Slurm and its keeper would save twice, or give up a save.
// Nothing tells a task which way it is, but a keeper that gets the signal itself knows.
// Slurm's own signal also reaches the workers' children, and ends the standbys, so the next start is cold.
const (
	// broadcastWait is how long an order waits for Slurm's own signal, which
	// reaches one process after another, and one node after another.
	broadcastWait = 200 * time.Millisecond
	// broadcastAge is for how long that signal then stands for an order. A
	// supervisor may take some seconds to tell its job before it gives one.
	broadcastAge = 5 * time.Second
)

// underSlurm is false elsewhere, where a signal to the keeper is more likely from `kill $(pidof coordctl)`.
func underSlurm() bool { return os.Getenv("SLURM_JOB_ID") != "" }

// broadcasts is when the keeper got each signal that no order has matched yet.
type broadcasts map[os.Signal][]time.Time

// take reports whether sig has come lately, and forgets one such time.
func (b broadcasts) take(sig syscall.Signal) bool {
	recent := slices.DeleteFunc(b[sig], func(at time.Time) bool { return time.Since(at) > broadcastAge })
	b[sig] = recent[min(1, len(recent)):]
	return len(recent) > 0
}

// withoutRepeats passes the orders on, with the null signal in place of one that the programs have had already.
func withoutRepeats(orders <-chan order) <-chan order {
	received, passed := make(chan os.Signal, 16), make(chan order)
	signal.Notify(received)
	got := broadcasts{}
	note := func(sig os.Signal) {
		// The runtime's own signal, and that of a child's end, would only fill the list.
		if sig != syscall.SIGURG && sig != syscall.SIGCHLD {
			got[sig] = append(got[sig], time.Now())
		}
	}
	repeats := func(sig syscall.Signal) bool {
		if got.take(sig) {
			return true
		}
		// A signal that nobody handles does no more the second time, so most restarts do not wait.
		if !slices.ContainsFunc(descendants(), func(p process) bool { return p.handled&(1<<(sig-1)) != 0 }) {
			return false
		}
		for limit := time.After(broadcastWait); !got.take(sig); {
			select {
			case other := <-received:
				note(other)
			case <-limit:
				return false
			}
		}
		return true
	}
	go func() {
		defer close(passed)
		for {
			select {
			case sig := <-received:
				note(sig)
			case o, ok := <-orders:
				if !ok {
					return
				}
				if o.Signal != 0 && repeats(o.Signal) {
					o.Signal = 0
				}
				passed <- o
			}
		}
	}()
	return passed
}
