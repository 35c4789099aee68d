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
		w.running(w.run)
		w.finish()
		w.expectReported(1, 0, 0)
		w.pass(time.Hour)
		w.change(func() { w.view.Assignments = nil }) // which overtakes the news of the job's success
		w.expectAlive()
		w.conclude(api.Succeeded, nil)
		w.expect("finish", "release", "leave", "linger")
		w.expectEnd(0)
	})
	scenario(t, "a failure is blamed once the job has moved on", func(w *world) {
		w.running(w.run)
		w.exit(1, 3)
		w.expect("stop terminated")
		w.conclude(api.Waiting, elsewhere)
		w.expectReported(1, 3)
		w.workersGone()
		w.expectReported(0, 3)
		w.expectSaid("rank 3 on gpu2", 0)
		w.publish(2, 2)
		w.expectSaid("rank 3 on gpu2 exited with status 42", 1)
		w.expectReported(2)
		w.finish()
		w.conclude(api.Succeeded, elsewhere)
		w.expectEnd(0)
	})
	scenario(t, "old workers are gone before new ones start", func(w *world) {
		w.running(w.work)
		w.publish(2, 2)
		w.publish(3, 2)
		w.expect("stop terminated")
		w.workersGone()
		w.expect("start 3")
		w.finish()
		w.conclude(api.Succeeded, nil)
		w.expectReported(0, 0, 0)
		w.expectEnd(0)
	})
	scenario(t, "exits of 0 that a stop has caused are not the work's end", func(w *world) {
		w.cfg.Once = true
		w.running(w.work)
		w.conclude(api.Waiting, nil)
		w.finish()
		w.expectReported(0)
		w.expectEnd(1, "stopped the command", "why")
	})
	scenario(t, "the job's failure beats this node's own", func(w *world) {
		w.running(w.run)
		w.exit(0, 1)
		w.conclude(api.Failed, elsewhere)
		w.expectAlive()
		w.workersGone()
		w.expectEnd(42, "rank 3 on gpu2", "    KeyError")
	})
	scenario(t, "an old failure is not blamed", func(w *world) {
		w.run()
		w.publish(2, 0)
		w.conclude(api.Failed, elsewhere)
		w.expectEnd(1, "why")
	})
	scenario(t, "a spare has no timeout", func(w *world) {
		w.run()
		w.publish(1, 0)
		w.pass(time.Hour)
		w.expectSaid("as a spare", 1)
		w.conclude(api.Succeeded, nil)
		w.expectEnd(0)
	})
	scenario(t, "a launcher with another command is no spare of a job that has just succeeded", func(w *world) {
		w.launch.Command = api.Command{Line: "eval.py", Digest: "e", Program: "eval.py"}
		w.run()
		w.change(func() {
			job := w.view.Job
			job.State, job.Generation, job.Commands = api.Succeeded, 1, []api.Command{{Line: "train.py", Digest: "t", Program: "train.py"}}
		})
		w.expectEnd(2, "train.py", "eval.py")
	})
	scenario(t, "a degraded job keeps its workers", func(w *world) {
		w.running(w.run)
		w.change(func() { w.view.Job.State = api.Degraded })
		w.pass(time.Hour)
		w.expect()
		w.finish()
		w.conclude(api.Succeeded, nil)
		w.expectEnd(0)
	})
	scenario(t, "a deleted job is no success, whatever this node's workers did", func(w *world) {
		w.running(w.work)
		w.finish()
		w.change(func() { w.view = api.View{Node: "gpu1", Error: &api.Error{Code: api.CodeGone, Message: "gone"}} })
		w.expect("finish", "kill")
		w.expectEnd(1, "deleted")
	})
	scenario(t, "a launcher that cannot start workers leaves, but goes on hosting", func(w *world) {
		w.startErr = errors.New("disk full")
		w.run()
		w.publish(1, 2)
		w.expect("start 1", "leave", "linger")
		w.expectEnd(1, "disk full")
	})
	scenario(t, "work that cannot start workers reports that", func(w *world) {
		w.startErr = errors.New("disk full")
		w.work()
		w.publish(1, 2)
		w.expectReported(0, statusCannotRun)
		w.expectEnd(1, "disk full")
	})
}

func TestWaiting(t *testing.T) {
	scenario(t, "a member that hears of its job's start before its ranks is called no spare", func(w *world) {
		w.run()
		w.pass(quietWait - time.Millisecond)
		w.publish(1, 0)
		w.pass(quietWait / 2)
		w.publish(1, 2)
		w.expectSaid("as a spare", 0)
		w.conclude(api.Succeeded, nil)
		w.finish()
		w.expectEnd(0)
	})
	scenario(t, "names who is missing until the timeout", func(w *world) {
		w.launch.Expected = []string{"gpu1", "gpu2", "gpu3"}
		w.run()
		w.pass(joinTimeout - time.Second)
		w.expectSaid("1 of 2 nodes; missing from the Slurm step: gpu[2-3]", 1)
		w.expectAlive()
		w.pass(time.Second)
		w.expectEnd(1, "join timeout", "gpu[2-3]")
	})
	scenario(t, "each wait has the whole timeout, after any delay of the restart", func(w *world) {
		w.running(w.run)
		w.pass(time.Hour)
		w.conclude(api.Waiting, elsewhere)
		w.workersGone()
		w.change(func() { w.view.Job.RestartAt = time.Now().Add(time.Minute) })
		w.pass(time.Minute + joinTimeout - time.Second)
		w.expectAlive()
		w.pass(time.Second)
		w.expectEnd(42, "join timeout", "rank 3 on gpu2")
	})
	scenario(t, "for a coordinator that comes late", func(w *world) {
		w.down = syscall.ECONNREFUSED
		w.run()
		w.pass(time.Minute)
		w.expectSaid("waiting for the coordinator", 1)
		w.change(func() { w.down = nil })
		w.pass(2 * time.Second)
		w.conclude(api.Succeeded, nil)
		w.expectEnd(0)
	})
	scenario(t, "for a coordinator that never comes", func(w *world) {
		w.down = errors.New("no route")
		w.run()
		w.pass(joinTimeout)
		w.expectEnd(1, "no coordinator at head:1", "no route")
	})
	scenario(t, "for the last job's host to close", func(w *world) {
		w.view.Job.State = api.Succeeded
		w.run()
		w.pass(time.Second)
		w.expectSaid("about to close", 1)
		w.signal(syscall.SIGINT)
		w.expectEnd(130)
	})
	scenario(t, "but not after a refusal", func(w *world) {
		w.refusal = api.Errorf(api.CodeConflict, "nodes is 4, not 2")
		w.run()
		w.expectEnd(1, "nodes is 4, not 2")
	})
}

func TestSignals(t *testing.T) {
	scenario(t, "stop a launcher's workers, and it reports neither a failure nor that it is ready", func(w *world) {
		w.running(w.run)
		w.signal(syscall.SIGALRM)
		w.signal(syscall.SIGINT)
		w.exit(0, 130)
		w.signal(syscall.SIGINT)
		w.workersGone()
		w.expect("signal alarm clock", "stop interrupt", "kill", "leave")
		w.expectReported(1)
		w.expectEnd(130)
	})
	scenario(t, "stop env's command, and the job hears of it", func(w *world) {
		w.cfg.Once = true
		w.running(w.work)
		w.signal(syscall.SIGTERM)
		w.workersGone()
		w.expectReported(0, 143)
		w.expectEnd(143)
	})
	scenario(t, "end a launcher whose workers cannot be killed", func(w *world) {
		w.running(w.run)
		w.signal(syscall.SIGTERM)
		w.pass(noticeLimit + w.cfg.Grace + flushLimit)
		w.expectEnd(143)
	})
}
