//go:build linux && system

package dashboard

import (
	"fmt"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
)

// Its picture "dashboard" is the one in the docs.
func TestSystemDashboardShowsWhatHoldsAJobUp(t *testing.T) {
	server := serveMadeUp(t, 8, 8)
	frames := []string{"data.py:88 in read_shard", "train.py:16 in read_next_batch", "train.py:41 in main", "train.py:60 in <module>"}
	server.change(func() {
		now := time.Now()
		for i := range server.plan.Nodes {
			server.plan.Nodes[i].Topology = []string{fmt.Sprint("leaf", i/4)}
		}
		server.job.Unfetched, server.job.Reason, server.job.Created = "", "64 ranks on 8 nodes", now.Add(-time.Hour)
		server.job.Generation, server.plan.Generation = 2, 2
		server.addEvent(api.Event{Type: api.EventGeneration, Generation: 1, Time: server.job.Created, Message: "formed: 64 ranks on 8 nodes"})
		server.addEvent(api.Event{
			Type: api.EventGeneration, Generation: 2, Time: now.Add(-time.Minute), Message: "gpu0006 replaces gpu0009", Timing: api.Timing{Noticing: 0.4, Stopping: 0.2, Planning: 0.05},
		})
		server.job.Slow = []api.SlowRank{{Rank: 42, Node: "gpu0005", Ratio: 1.4}}
		server.job.Stall = &api.Stall{
			Since: now, Verdict: api.VerdictWorking, Summary: "rank 13 on gpu0001 holds up 63 ranks", Ranks: "13",
			Culprits: []api.Culprit{{Rank: 13, Node: "gpu0001", PID: 4117, Stack: frames}},
			Waits: []api.Wait{
				{Ranks: "8-12,14-15", For: "13", Group: "tp_1", Operation: "all_reduce"}, {Ranks: "5,21,29,37,45,53,61", For: "13", Group: "dp_5", Operation: "all_gather"},
			},
		}
		server.others["/v1/jobs/big/stacks"] = map[string]any{"generation": 2, "missing": map[string]string{"gpu0007": "no answer"}, "stacks": []map[string]any{
			{"ranks": "13", "note": "holds the GIL", "frames": frames}, {"ranks": "0-12,14-55", "frames": frames[2:]},
		}}
	})

	page := openDashboard(t, server.address+"#job=big&kind=dp")
	page.await(`text("h1 .badge") + " " + ranks(".working") + " " + ranks(".slow") + " " + all(".failed:not(#legend *), .culprit").length`, "running,slow 13 42 0")
	page.await(`text("#slow")`, "Slow: rank 42 on gpu0005 makes each step 40% longer")
	page.await(`text(".timing li")`, "650 ms, so far,noticing 400 ms,stopping 200 ms,planning 50 ms")

	server.change(func() {
		server.job.Stall.Verdict = api.VerdictStalled
		server.job.Timing = server.events[1].Timing.With(api.Start{Starting: 300 * time.Millisecond, FirstCollective: 1200 * time.Millisecond, Warm: true})
		server.job.Timing.Planning = 0.1
	})
	page.await(`text("h1 .badge") + " " + ranks(".culprit") + " " + document.title`, "running,stalled 13 big: stalled · rankcoord")
	page.await(`text("#stall .blamed").startsWith("rank 13 on gpu0001, pid 4117") && text("#stall pre").split("\n").at(-1)`, frames[0])
	page.await(`text("#stall li:first-child")`, "ranks 8–12, 14–15 in all_reduce, waiting for rank 13 (group tp_1)")
	page.await(`text(".timing strong")`, "2.2 s, warm")
	page.click("#stall a")
	page.await(`ranks(".pointed") + " " + seen("#details")`, "13 true")
	page.resize(1280, 900)
	page.picture("dashboard")
	page.resize(1280, 800)

	server.change(func() {
		if asked := server.asked["/v1/jobs/big/stacks"]; asked > 0 {
			t.Errorf("the page has taken stacks %d times, and nobody asked for them", asked)
		}
	})
	page.click("#details [data-stacks]")
	page.await(`seen("#stacks") && text("#stacks > ul b")`, "rank 13,ranks 0–12, 14–55")
	page.await(`text("#stacks summary")`, "1 node gave no answer")
	page.picture("stacks")
	page.resize(390, 844)
	page.click("#close")
	page.await(`(scrollTo(0, 0), document.documentElement.scrollWidth)`, "390")
	page.picture("phone-stall")
	page.await(`(one("#history").scrollIntoView(), seen(".timing"))`, "true")
	page.picture("phone-timing")
}
