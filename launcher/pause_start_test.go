package launcher

import (
	"encoding/json"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rankcoord/rankcoord/api"
)

func TestPausingAtTheStart(t *testing.T) {
	scenario(t, "does not count the wait for the job against its workers", func(w *world) {
		w.run()
		w.pass(time.Minute)
		w.change(func() { w.frozen = true })
		w.publish(1, 2)
		// The agent sends the assignments, and other news before it has read the report of their start.
		update := api.Update{Ack: w.report.Clock, RunFor: 3 * time.Second, View: &w.view}
		for range 2 {
			line, _ := json.Marshal(update)
			_, _ = w.conn.Write(line)
			synctest.Wait()
		}
		w.expect("start 1")
		w.expectPaused(false)
		w.expectSaid("paused", 0)

		w.pass(update.RunFor)
		w.expectPaused(true)
		w.change(func() { w.frozen = false })
		w.finish()
		w.conclude(api.Succeeded, nil)
		w.expectEnd(0)
	})
}
