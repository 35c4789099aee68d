package launcher

import (
	"errors"
	"syscall"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
)

var elsewhere = &api.Failure{Node: "gpu2", Exit: api.Exit{Generation: 1, Rank: 3, Status: 42, Output: "Traceback\nKeyError"}}

func TestFollowingTheJob(t *testing.T) {
	scenario(t, "a finished node waits for the others", func(w *world) {
		w.launchRunning()
		w.exit(0, 0)
		w.exit(1, 0)
		w.workersGone()
		w.expect("report rank 0 status 0", "report rank 1 status 0", "stop terminated")
		w.pass(time.Hour)
		w.expectAlive()
		w.conclude(api.Succeeded, nil)
		w.expectEnd(0)
	})
	scenario(t, "only the first failure is reported", func(w *world) {
		w.launchRunning()
		w.exit(1, 3)
		w.exit(0, 143)
		w.workersGone()
		w.expect("report rank 1 status 3", "stop terminated")
		w.conclude(api.Waiting, elsewhere)
		w.expect("stopped")
		w.expectSaid("rank 3 on gpu2 exited with status 42", 1)
		w.publish(2, 2)
		w.expect("start 2")
		w.conclude(api.Succeeded, elsewhere)
		w.workersGone()
		w.expectEnd(0)
	})
	scenario(t, "old workers are gone before new ones start", func(w *world) {
		w.launchRunning()
		w.publish(2, 2)
		w.expect("stop terminated")
		w.publish(3, 2)
		w.expect()
		w.workersGone()
		w.expect("stopped", "start 3")
		w.conclude(api.Succeeded, nil)
		w.workersGone()
		w.expect("stop terminated", "stopped", "leave", "linger")
	})
	scenario(t, "the job's first failure beats this node's own", func(w *world) {
		w.launchRunning()
		w.exit(0, 1)
		w.conclude(api.Failed, elsewhere)
		w.expectAlive()
		w.workersGone()
		w.expectEnd(42, "rank 3 on gpu2", "    KeyError")
	})
	scenario(t, "an old failure is not blamed", func(w *world) {
		w.launch()
		w.publish(2, 0)
		w.conclude(api.Failed, elsewhere)
		w.expectEnd(1, "why")
	})
	scenario(t, "a spare has no timeout", func(w *world) {
		w.launch()
		w.publish(1, 0)
		w.pass(time.Hour)
		w.expectSaid("as a spare", 1)
		w.conclude(api.Succeeded, nil)
		w.expectEnd(0)
	})
	scenario(t, "a degraded job keeps its workers", func(w *world) {
		w.launchRunning()
		w.change(func() { w.job.State = api.Degraded })
		w.pass(time.Hour)
		w.expect()
		w.conclude(api.Succeeded, nil)
		w.workersGone()
		w.expectEnd(0)
	})
	scenario(t, "a deleted job stops its workers", func(w *world) {
		w.launchRunning()
		w.change(func() { w.refusal = api.Errorf(api.CodeNotFound, "no such job") })
		w.workersGone()
		w.expectEnd(1, "deleted")
	})
	scenario(t, "a node that cannot start workers leaves, but goes on hosting", func(w *world) {
		w.startErr = errors.New("disk full")
		w.launch()
		w.publish(1, 2)
		w.expect("start 1", "leave", "linger")
		w.expectEnd(1, "disk full")
	})
}

func TestWaiting(t *testing.T) {
	scenario(t, "names who is missing until the timeout", func(w *world) {
		w.cfg.Expected = []string{"gpu1", "gpu2", "gpu3"}
		w.launch()
		w.pass(w.cfg.JoinTimeout - time.Second)
		w.expectSaid("1 of 2 nodes; missing from the Slurm step: gpu[2-3]", 1)
		w.expectAlive()
		w.pass(time.Second)
		w.expectEnd(1, "join timeout", "gpu[2-3]")
	})
	scenario(t, "each wait has the whole timeout", func(w *world) {
		w.launchRunning()
		w.pass(time.Hour)
		w.conclude(api.Waiting, elsewhere)
		w.workersGone()
		w.pass(w.cfg.JoinTimeout - time.Second)
		w.expectAlive()
		w.pass(time.Second)
		w.expectEnd(42, "join timeout", "rank 3 on gpu2")
	})
	scenario(t, "for a coordinator that comes late", func(w *world) {
		w.down = syscall.ECONNREFUSED
		w.launch()
		w.pass(time.Minute)
		w.expectSaid("waiting for the coordinator", 1)
		w.change(func() { w.down = nil })
		w.pass(time.Second)
		w.conclude(api.Succeeded, nil)
		w.expectEnd(0)
	})
	scenario(t, "for a coordinator that never comes", func(w *world) {
		w.down = errors.New("no route")
		w.launch()
		w.pass(w.cfg.JoinTimeout)
		w.expectEnd(1, "no coordinator at head:1", "no route")
	})
	scenario(t, "for the last job's host to close", func(w *world) {
		w.job.State = api.Succeeded
		w.launch()
		w.pass(time.Second)
		w.expectSaid("about to close", 1)
		w.signal(syscall.SIGINT)
		w.expectEnd(130)
	})
	scenario(t, "but not after a refusal", func(w *world) {
		w.refusal = api.Errorf(api.CodeConflict, "nodes is 4, not 2")
		w.launch()
		w.expectEnd(1, "nodes is 4, not 2")
	})
}

func TestLosingTheCoordinator(t *testing.T) {
	lose := func(w *world) { w.change(func() { w.down = syscall.ECONNREFUSED }) }
	scenario(t, "workers run on to success", func(w *world) {
		w.launchRunning()
		lose(w)
		w.expectSaid("recovery has ended", 1)
		w.pass(time.Minute)
		w.expectSaid("recovery has ended", 1)
		w.expect()
		w.exit(0, 0)
		w.exit(1, 0)
		w.workersGone()
		w.expectEnd(0)
	})
	scenario(t, "a failure is final", func(w *world) {
		w.launchRunning()
		lose(w)
		w.exit(1, 9)
		w.workersGone()
		w.expectEnd(9, "recovery has ended", "rank 1 on gpu1", "own words")
	})
	scenario(t, "a spare ends at once", func(w *world) {
		w.launch()
		w.publish(1, 0)
		lose(w)
		w.expectEnd(1, "recovery has ended")
	})
	scenario(t, "silence takes the read timeout", func(w *world) {
		w.launch()
		w.change(func() { w.down = errors.New("timeout") })
		w.pass(w.cfg.ReadTimeout - time.Second)
		w.expectAlive()
		w.pass(2 * time.Second)
		w.expectEnd(1, "recovery has ended")
	})
	scenario(t, "a standing one may come back", func(w *world) {
		w.cfg.Standing = true
		w.launchRunning()
		lose(w)
		w.exit(0, 1)
		w.workersGone()
		w.pass(time.Minute)
		w.change(func() { w.down = nil })
		w.pass(time.Second)
		w.publish(2, 2)
		w.expect("report rank 0 status 1", "stop terminated", "stopped", "start 2")
		w.conclude(api.Succeeded, nil)
		w.workersGone()
		w.expectEnd(0)
	})
	scenario(t, "another store stops no worker", func(w *world) {
		w.cfg.Standing = true
		w.launchRunning()
		w.change(func() { w.storeID, w.refusal = "second", api.Errorf(api.CodeNotFound, "no such job") })
		w.agent <- errors.New("another store")
		w.publish(7, 2)
		w.expect()
		w.exit(0, 5)
		w.workersGone()
		w.expectEnd(5, "recovery has ended")
	})
}

func TestSignals(t *testing.T) {
	scenario(t, "stop the workers and report no failure", func(w *world) {
		w.launchRunning()
		w.signal(syscall.SIGALRM)
		w.expect("signal alarm clock")
		w.signal(syscall.SIGINT)
		w.exit(0, 130)
		w.expect("stop interrupt")
		w.signal(syscall.SIGINT)
		w.expect("kill")
		w.workersGone()
		w.expect("leave")
		w.expectEnd(130)
	})
	scenario(t, "end a launcher whose output nobody reads", func(w *world) {
		w.launchRunning()
		w.signal(syscall.SIGTERM)
		w.pass(w.cfg.Grace + flushLimit)
		w.expectEnd(143)
	})
}
