package launcher

import (
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
)

func TestPausing(t *testing.T) {
	succeed := func(w *world) {
		w.finish()
		w.conclude(api.Succeeded, nil)
		w.expectEnd(0)
	}
	scenario(t, "lasts as long as the agent says", func(w *world) {
		w.update.RunFor = 3 * time.Second
		w.running(w.work)
		w.pass(time.Minute)
		w.expectSaid("paused", 0)
		w.change(func() { w.update.Pause = true })
		w.pass(time.Minute)
		w.expectPaused(true)
		w.change(func() { w.update.Pause = false })
		w.expectPaused(false)
		w.expectSaid("are paused", 1)
		w.expectSaid("resuming", 1)
		succeed(w)
	})
	scenario(t, "ends in a stop if the ranks have gone", func(w *world) {
		w.running(w.run)
		w.change(func() { w.update.Pause = true })
		w.change(func() { w.update.Pause = false; w.view.Assignments = nil })
		w.expectPaused(true)
		w.expect("stop terminated")
		w.workersGone()
		w.conclude(api.Succeeded, nil)
		w.expectEnd(0)
	})
	scenario(t, "is given up at the join timeout", func(w *world) {
		w.running(w.run)
		w.change(func() { w.update.Pause = true })
		w.pass(joinTimeout - time.Second)
		w.expect()
		w.pass(time.Second)
		w.workersGone()
		w.expectEnd(1, "out of touch")
	})
	scenario(t, "follows an agent that freezes", func(w *world) {
		w.update.RunFor = 3 * time.Second
		w.running(w.work)
		w.change(func() { w.frozen = true })
		w.pass(3*time.Second + time.Millisecond)
		w.expectPaused(true)
		w.pass(time.Minute)
		w.change(func() { w.frozen = false })
		w.expectPaused(false)
		succeed(w)
	})
	scenario(t, "allows for an agent's restart, but not for a minute", func(w *world) {
		w.update.RunFor = 3 * time.Second
		w.running(w.work)
		w.killAgent()
		w.pass(agentAllowance - time.Second)
		w.expectPaused(false)
		w.pass(time.Second)
		w.expectPaused(true)
		w.change(func() { w.down = nil })
		w.pass(2 * time.Second)
		w.expectPaused(false)
		succeed(w)
	})
}
