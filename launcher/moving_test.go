package launcher

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
)

func TestPlannedMoves(t *testing.T) {
	scenario(t, "signal the workers once, when the generation has ended", func(w *world) {
		w.running(w.run)
		w.signal(syscall.SIGTERM)
		w.signal(syscall.SIGTERM)
		w.expect()
		w.expectReported(1, 143)
		w.conclude(api.Waiting, nil)
		w.signal(syscall.SIGTERM)
		w.finish()
		w.expect("stop terminated", "leave")
		w.expectEnd(143)
	})
	scenario(t, "do not wait long for a job that does not hear", func(w *world) {
		w.running(w.work)
		w.signal(syscall.SIGTERM)
		w.pass(noticeLimit)
		w.expect("stop terminated")
		w.finish()
		w.expectReported(0, 143)
		if !w.report.Exits[0].Leaving {
			t.Error("it reported a failure")
		}
		w.expectEnd(143)
	})
	scenario(t, "send no second signal to workers that are saving for another's", func(w *world) {
		w.running(w.run)
		w.conclude(api.Waiting, nil)
		w.signal(syscall.SIGTERM)
		w.finish()
		w.expect("stop terminated", "leave")
		w.expectEnd(143)
	})
}

func TestWorkersThatCannotBeKilled(t *testing.T) {
	stuck := func(w *world) {
		w.running(w.run)
		w.conclude(api.Waiting, nil)
		w.pass(w.cfg.Grace + killLimit - time.Second)
		w.expectSaid("cannot be killed", 0)
		w.pass(time.Second)
		if !strings.Contains(w.report.Unkillable, "cannot be killed") {
			t.Errorf("it reported %+v", w.report)
		}
	}
	scenario(t, "are reported for as long as they are there", func(w *world) {
		stuck(w)
		w.workersGone()
		if w.report.Unkillable != "" {
			t.Errorf("it reported %+v", w.report)
		}
		w.conclude(api.Succeeded, nil)
		w.expectEnd(0)
	})
	scenario(t, "do not keep a launcher from ending with its job", func(w *world) {
		stuck(w)
		w.conclude(api.Succeeded, nil)
		w.expectEnd(0)
	})
}
