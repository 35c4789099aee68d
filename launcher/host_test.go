package launcher

import (
	"errors"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
)

func TestLosingTheCoordinator(t *testing.T) {
	scenario(t, "workers run on to success", func(w *world) {
		w.running(w.run)
		w.outage(true)
		w.pass(time.Minute)
		w.expectSaid("recovery has ended", 1)
		w.expect()
		w.change(func() { w.view.Undelivered = true })
		w.finish()
		w.expectEnd(0)
	})
	scenario(t, "reports wait for a host that is only silent", func(w *world) {
		w.running(w.run)
		w.outage(false)
		w.change(func() { w.view.Undelivered = true })
		w.finish()
		w.pass(joinTimeout / 2)
		w.expectAlive()
		w.change(func() { w.view.Outage, w.view.Undelivered = nil, false })
		w.expectAlive()
		w.conclude(api.Succeeded, nil)
		w.expectEnd(0)
	})
	scenario(t, "a failure is final", func(w *world) {
		w.running(w.run)
		w.outage(true)
		w.exit(1, 9)
		w.workersGone()
		w.expectEnd(9, "recovery has ended", "rank 1 on gpu1", "own words")
	})
	scenario(t, "silence takes the read timeout", func(w *world) {
		w.run()
		w.publish(1, 0)
		w.outage(false)
		w.pass(w.launch.ReadTimeout - time.Second)
		w.expectAlive()
		w.pass(time.Second)
		w.expectEnd(1, "recovery has ended")
	})
	scenario(t, "a standing one may come back", func(w *world) {
		w.launch.Standing = true
		w.running(w.run)
		w.outage(true)
		w.exit(0, 1)
		w.workersGone()
		w.pass(time.Minute)
		w.change(func() { w.view.Outage = nil })
		w.publish(2, 2)
		w.expect("stop terminated", "start 2")
		w.finish()
		w.conclude(api.Succeeded, nil)
		w.expectEnd(0)
	})
	scenario(t, "the end of the launcher's own agent stops no worker, and is named", func(w *world) {
		w.update.RunFor = 3 * time.Second
		w.running(w.run)
		w.failed <- errors.New("another store")
		w.killAgent()
		w.pass(time.Hour)
		w.expectPaused(false)
		w.exit(0, 5)
		w.workersGone()
		w.expectEnd(5, "recovery has ended", "another store")
	})
}
