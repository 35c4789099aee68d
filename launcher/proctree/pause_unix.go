//go:build unix

package proctree

import (
	"slices"
	"syscall"
	"time"
)

// pause is the keeper's own timer, which fires even if the caller is frozen.
type pause struct {
	// at is the reading of clock from which the tree must not run.
	at time.Duration
	// timer fires then, and again now and then for as long as the tree is frozen.
	timer  <-chan time.Time
	frozen bool
}

// due reports whether the tree is paused, or would be had the keeper seen its timer.
func (p *pause) due() bool { return clock() >= p.at }

func (k *keeper) runUntil(at time.Duration) {
	k.pause.at = at
	if k.pause.due() {
		k.freeze()
		return
	}
	k.pause.timer = time.After(at - clock())
	if k.pause.frozen {
		k.pause.frozen = false
		// Children go first, so that no parent ever sees one stopped.
		for _, p := range slices.Backward(descendants()) {
			_ = syscall.Kill(p.pid, syscall.SIGCONT)
		}
		k.signalGroups(syscall.SIGCONT)
	}
}

// freeze stops every descendant. A fork that was under way may finish later
// still, so it looks again, soon at first and then more rarely.
func (k *keeper) freeze() {
	k.pause.frozen = true
	k.signalGroups(syscall.SIGSTOP)
	signalled := map[int]bool{}
	for known := -1; known < len(signalled); {
		known = len(signalled)
		for _, p := range descendants() {
			if syscall.Kill(p.pid, syscall.SIGSTOP) == nil {
				signalled[p.pid] = true
			}
		}
	}
	k.pause.timer = time.After(min(max(clock()-k.pause.at, 10*time.Millisecond), 5*time.Second))
}
