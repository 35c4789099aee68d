package agent

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

// unfitInterval is the longest time between the checks of a node that has failed one.
const unfitInterval = 10 * time.Second

// fitness is what the node knows of itself as a whole, beside its devices' health.
type fitness struct {
	// failure is the reason that the latest health check gave, or "" if it passed.
	failure string
	// called has, by job uid, the latest roll call for which the check has run.
	called map[string]int64
	// stopsWithin is the longest that any supervisor has said its workers may take to go.
	stopsWithin time.Duration
}

// unfit says why the node must have no ranks, or is "". n.mu must be held.
func (n *Node) unfit() string {
	for _, id := range slices.Sorted(maps.Keys(n.Supervisors)) {
		if why := n.Supervisors[id].Unkillable; why != "" {
			return why
		}
	}
	return n.fitness.failure
}

// answersWithin is the node's Status.AnswersWithin. n.mu must be held.
func (n *Node) answersWithin() time.Duration {
	within := n.fitness.stopsWithin + urgentProbeLimit
	if check := n.cfg.HealthCheck; check.Command != "" {
		within += 2 * check.Timeout // one may have just begun
	}
	if within <= model.RollCallLimit {
		return 0
	}
	return within
}

// mayAnswer reports whether a share has a roll call that waits for no workers. Those
// that cannot be killed will never run again, so the job need not wait for them. n.mu must be held.
func (n *Node) mayAnswer(share *model.Share) bool {
	stopping := n.undelivered(share.UID)
	for _, s := range n.Supervisors {
		stopping = stopping || s.UID == share.UID && s.Unkillable == ""
	}
	return share.RollCall != 0 && (!share.Ended || !stopping)
}

// owesCheck reports whether the health check has yet to run for a share's roll call. n.mu must be held.
func (n *Node) owesCheck(share *model.Share) bool {
	return n.cfg.HealthCheck.Command != "" && n.fitness.called[share.UID] != share.RollCall
}

// needsCheck reports whether the health check must pass before the workers have a new share.
// A member has had its checks in the roll calls, and a launcher one just before its job formed. n.mu must be held.
func (n *Node) needsCheck(share *model.Share) bool {
	if n.cfg.HealthCheck.Command == "" {
		return false
	}
	if held := n.Holdings[share.UID]; held != nil {
		return held.Unchecked
	}
	return n.offer.Launcher == nil || share.Generation > 1 || n.fitness.failure != ""
}

// withholds reports whether a holding's ranks wait for the health check. n.mu must be held.
func (n *Node) withholds(h *holding) bool {
	return h.Unchecked && !h.Share.Ended && n.cfg.HealthCheck.Command != ""
}

// awaitingCheck is the refusal for a job whose ranks are withheld, and otherwise nil.
func (n *Node) awaitingCheck(ref api.JobRef) error {
	n.mu.RLock()
	defer n.mu.RUnlock()
	if h := n.find(ref); h != nil && n.withholds(h) {
		return api.Errorf(api.CodeWaiting, "this node's ranks of job %s wait: %s", ref.Name, cmp.Or(n.fitness.failure, "its health check is running"))
	}
	return nil
}

// checkup is one run of the health check, and what it is for.
type checkup struct {
	occasion occasion
	// busy is whether workers may be running meanwhile.
	busy      bool
	rollCalls map[string]int64
	withheld  []*holding
}

// nextCheckup returns what a check that began now would be for. Its occasion is "" if none is due.
// overdue is whether the time between routine checks has passed.
func (n *Node) nextCheckup(overdue bool) checkup {
	n.mu.RLock()
	defer n.mu.RUnlock()
	c, failing := checkup{busy: len(n.Supervisors) > 0, rollCalls: map[string]int64{}}, n.fitness.failure != ""
	for _, h := range n.Holdings {
		if n.withholds(h) {
			c.withheld = append(c.withheld, h)
		} else if !h.Share.Ended {
			c.busy = true
		}
	}
	for uid, share := range n.inbox.Shares {
		if n.mayAnswer(share) {
			if c.rollCalls[uid] = share.RollCall; n.owesCheck(share) {
				c.occasion = inRollCall
			}
		}
	}
	switch {
	case c.occasion != "":
	case len(c.withheld) > 0 && (overdue || !failing):
		c.occasion = beforeRanks
	case overdue && (failing || !c.busy):
		c.occasion = routinely
	}
	return c
}

// startChecks runs the first health check, which the node must not register without, and
// then the others in the background until stop is called.
func (n *Node) startChecks(ctx context.Context, name string) (stop func()) {
	if n.cfg.HealthCheck.Command == "" {
		return func() {}
	}
	runner := &checkRunner{HealthCheck: n.cfg.HealthCheck, node: name}
	// An agent that restarts under its workers runs none, since it might fail for their sake.
	if first := n.nextCheckup(true); first.occasion != "" {
		first.occasion = beforeRanks
		n.check(ctx, runner, first)
	}
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		n.keepChecking(ctx, runner)
	}()
	return func() { cancel(); <-stopped }
}

func (n *Node) keepChecking(ctx context.Context, runner *checkRunner) {
	routine, overdue := time.After(n.checkInterval()), false
	for ctx.Err() == nil {
		changed := n.changed.Next()
		if c := n.nextCheckup(overdue); c.occasion != "" {
			n.check(ctx, runner, c)
			routine, overdue = time.After(n.checkInterval()), false
			continue
		}
		select {
		case <-changed:
		case <-routine:
			overdue = true
		case <-ctx.Done():
		}
	}
}

func (n *Node) checkInterval() time.Duration {
	n.mu.RLock()
	defer n.mu.RUnlock()
	if n.fitness.failure != "" {
		return min(n.cfg.HealthCheck.Interval, unfitInterval)
	}
	return n.cfg.HealthCheck.Interval
}

func (n *Node) check(ctx context.Context, runner *checkRunner, c checkup) {
	failure := runner.run(ctx, c.occasion, c.busy)
	if ctx.Err() != nil {
		return
	}
	n.mu.Lock()
	before := n.fitness.failure
	if before != "" && failure != "" && c.occasion == routinely && sameWords(before, failure) {
		failure = before
	}
	n.fitness.failure, n.fitness.called = failure, c.rollCalls
	if failure == "" && len(c.withheld) > 0 {
		for _, h := range c.withheld {
			h.Unchecked = false
		}
		n.remember()
	}
	n.mu.Unlock()
	n.changed.Notify()
	n.wakeReporter()
	switch failure {
	case before:
	case "":
		n.log.Warn("this node is fit again: its health check passes")
	default:
		n.log.Warn("this node is unfit", "cause", failure)
	}
}

// sameWords ignores numbers, so that a reason with a time or a reading in it is not news at every check.
func sameWords(a, b string) bool {
	return model.SymptomOf(api.Exit{Output: a}) == model.SymptomOf(api.Exit{Output: b})
}
