//go:build linux && system

package dashboard

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
)

func TestSystemDashboardStaysUsableWhenCrowded(t *testing.T) {
	server := serveMadeUp(t, 12, 8)
	server.change(func() {
		traceback := "Traceback (most recent call last):\n" + strings.Repeat("  File \"train.py\", line 9, in \x1b[35mstep\x1b[0m\n", 60) +
			"loading 10%\rloading 100%\n\x1b[1;31mValueError\x1b[0m: <b>the loss</b> is nan\n"
		server.job.Failure = &api.Failure{Node: "gpu0002", Exit: api.Exit{Generation: 1, Rank: 17, Status: 1, Output: traceback}}
		server.job.Spares = []string{"spare"}
		server.addNode("spare", "big", "big", "other", "")
		for i := range 10 {
			server.addNode(fmt.Sprint("old", i)).Drained = true
		}
		server.addNode("zzz").State = api.Lost
		for range 40 {
			server.addEvent(api.Event{Type: api.EventGeneration, Generation: 1, Time: time.Now().AddDate(0, 0, -3), Message: "formed: 96 ranks on 12 nodes"})
		}
	})

	page := openDashboard(t, server.address+"#job=big&kind=dp&rank=37")
	page.await(`ranks(".pointed") + " " + text("#details h2").startsWith("Rank 37")`, "37 true")
	page.await(`seen("#details") && seen(".pointed")`, "true")
	page.picture("crowded")
	page.await(`all("[data-node=spare] .cell").map((cell) => cell.matches(".spare"))`, "true,true,false,false")
	page.await(`text("#faults > ul > :first-child > *")`, "zzz,lost,")
	for _, scheme := range []string{"dark", "light"} {
		page.await(`(document.documentElement.style.colorScheme = "`+scheme+`", all(".badge").every((badge) => contrast(badge) >= 4.5))`, "true")
	}

	page.await(`text("#failure pre").split("\n").slice(-3)`, `  File "train.py", line 9, in step,loading 100%,ValueError: <b>the loss</b> is nan`)
	page.await(`Math.round(one("#failure pre").getBoundingClientRect().bottom - one("#failure .output").getBoundingClientRect().bottom)`, "0")

	page.click("#details summary")
	page.await(`one("#details details").innerText.endsWith("85, 93")`, "true")
	page.click("#close")
	page.await(`location.hash + " " + ranks(".pointed")`, "#job=big&kind=dp ")
	page.click("#faults summary")
	page.await(`one("#faults").innerText.includes("old9")`, "true")

	// What the user has done to a panel outlasts a change to it.
	page.await(`(one("#failure .output").scrollTop = -100, one("#history ol").scrollTop = 200, one("#jobs [aria-current]").focus(), "done")`, "done")
	server.change(func() {
		server.job.Reason = "something new"
		server.addNode("late").State = api.Suspect
		server.addEvent(api.Event{Type: api.EventJob, Message: "something new"})
	})
	page.await(`["#summary", "#jobs", "#history"].every((panel) => text(panel).includes("something new")) && text("#faults").includes("late")`, "true")
	page.await(`[one("#failure .output").scrollTop, one("#history ol").scrollTop >= 200, document.activeElement.hash, one("#faults details").open]`, "-100,true,#job=big,true")

	for _, c := range []struct{ text, address, message string }{
		{"Rank 41", "&rank=41", ""},
		{"GPU0003", "&node=gpu0003", ""},
		{"rank 96", "", "No rank or node of this job matches"},
	} {
		page.search(c.text)
		page.await(`location.hash + " " + text("#unfound")`, "#job=big&kind=dp"+c.address+" "+c.message)
	}

	page.resize(390, 844)
	page.click(`[data-rank="90"]`)
	page.await(`location.hash.endsWith("rank=90") && seen("#details") && seen(".pointed")`, "true")
	page.picture("phone")
	page.click("#close")
	page.await(`(one("#history").scrollIntoView(), one("#history [data-type=generation] span").offsetWidth > 250 && document.documentElement.scrollWidth)`, "390")
	page.picture("phone-history")
}
