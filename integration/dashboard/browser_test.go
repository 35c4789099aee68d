//go:build linux && system

package dashboard

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

func TestSystemDashboardFollowsAJobThroughALoss(t *testing.T) {
	const markup = `<img src=x onerror="document.title='owned'"><b>bold</b>&amp;`
	cluster := rig.NewCluster(t)
	coordd := cluster.Coordinator()
	ui := cluster.Ctl("ui", "--no-browser", "--listen", "127.0.0.1:0")
	ui.Await("/\n")
	page := openDashboard(t, strings.TrimSpace(ui.Stdout()))
	page.await(`text("#jobs h2")`, "No jobs")
	page.await(`text("#add-nodes pre").includes("coord-agent --coordinator") && text("#add-job pre").includes("coordctl submit")`, "true")
	page.picture("empty")
	page.await(`window.firstLoad = "yes"`, "yes")

	startAgent := func(name, leaf string) *rig.Server {
		return cluster.Agent(name, "--simulate", "gpu=4", "--topology", "spine/"+leaf, "--label", "note="+markup)
	}
	first := startAgent("n1", "leaf1")
	spec := api.JobSpec{Name: "llama", Nodes: 2, Spares: 1, MaxRestarts: new(0), Layout: groups.Layout{Parallel: &groups.Parallel{TP: 2}}}
	if _, err := coordd.Client.Submit(t.Context(), spec); err != nil {
		t.Fatal(err)
	}
	page.await(`text("h1 .badge")`, "waiting")
	page.await(`text("#jobs [aria-current] small").includes("1 of 2 nodes")`, "true")

	// A job with an earlier name does not take the page over.
	_, err := coordd.Client.Submit(t.Context(), api.JobSpec{Name: "alpaca", Nodes: 100})
	cluster.Must(err)
	page.await(`text("#jobs b") + " " + document.title + " " + location.hash`, "All nodes,alpaca,llama llama: waiting · rankcoord #job=llama")
	cluster.Must(coordd.Client.Delete(t.Context(), api.JobRef{Name: "alpaca"}))

	second := startAgent("n2", "leaf1")
	page.await(`ranks("[data-domain=spine] [data-domain=leaf1] [data-node=n2] .rank.simulated")`, "4,5,6,7")
	page.await(`text("h1 .badge")`, "running,simulated devices")
	startAgent("n3", "leaf2")
	page.await(`text("[data-domain=leaf2] .spare b")`, "n3")

	page.await(`ranks(".unfetched")`, "0,1,2,3,4,5,6,7")
	first.Fetch(api.Worker{Job: api.JobRef{Name: "llama"}, LocalRank: 1})
	page.await(`ranks(".unfetched")`, "0,2,3,4,5,6,7")

	page.pointAt(`[data-rank="5"]`)
	page.await(`ranks(".peer")`, "4,5")
	page.click(`[data-kind=dp]`)
	page.await(`text("#map-title")`, "Ranks, coloured by dp")
	page.await(`ranks(".peer")`, "")
	page.pointAt(`[data-rank="5"]`)
	page.await(`ranks(".peer")`, "1,3,5,7")
	page.await(`new Set(all("#grid .rank").map((cell) => cell.style.getPropertyValue("--hue"))).size`, "2")

	page.await(`text("#details code")`, "note="+markup)
	page.await(`text("[data-node=n2] small")`, "note="+markup)
	page.await(`all("main img, small b, code b").length`, "0")
	page.await(`(() => { try { document.body.innerHTML = "<b>"; } catch (error) { return error.name; } })()`, "TypeError")

	second.Signal(syscall.SIGSTOP) // silent, as a dead machine is; a killed agent's port would refuse
	page.await(`ranks("[data-node=n3] .rank")`, "4,5,6,7")
	page.await(`all("[data-node=n2], #grid .spare").length`, "0")
	page.await(`text("#faults b, #faults .badge")`, "n2,lost")
	page.await(`text("#history [data-type=generation] b")`, "generation 2,generation 1")

	page.click(`[href="#nodes"]`)
	page.await(`text("#grid .lost b")`, "n2")
	hue := `.style.getPropertyValue("--hue")`
	page.await(`text("#legend a") + " " + (one("#legend .coloured")`+hue+` === one("[data-node=n1] .coloured")`+hue+`)`, "llama true")

	const usable = `all(".figures div").find((figure) => figure.firstChild.textContent === "usable").lastChild.textContent`
	cluster.Agent("n4", "--simulate", "gpu=1")
	page.await(usable, "1")
	cluster.Ctl("drain", "n4").Succeed()
	page.await(usable, "0")
	page.picture("nodes")

	// A page that is opened after a job has failed still has its grid.
	job := cluster.AwaitJob("llama", api.Running, 2)
	cluster.Admin().Do(t, "POST /v1/jobs/llama/exit?generation=2&rank=6&status=1&uid="+job.UID).Expect(200)
	cluster.AwaitJob("llama", api.Failed, 2)
	page.click(`#jobs [href="#job=llama"]`)
	page.await(`text("h1 .failed") + " " + ranks(".coloured") + " " + ranks("[data-node=n3] .culprit")`, "failed 0,1,2,3,4,5,6,7 6")

	// A frozen coordinator is noticed while the request is still open. Once that fails, the proxy gives another reason.
	page.await(`!new MutationObserver(() => (window.firstTrouble ||= text("#trouble"))).observe(one("#trouble"), { childList: true })`, "true")
	coordd.Signal(syscall.SIGSTOP)
	page.await(`firstTrouble.includes("unreachable: no answer.") && text("#connection")`, "not connected")
	coordd.Signal(syscall.SIGCONT)
	page.await(`text("#connection")`, "live")

	coordd.Kill()
	page.await(`text("#trouble:not([hidden])").includes("unreachable")`, "true")
	coordd.Restart()
	page.await(`text("#connection")`, "live")
	page.await(`window.firstLoad`, "yes")
}

func TestSystemDashboardShowsAThousandNodes(t *testing.T) {
	const nodes, perNode = 1024, 8
	server := serveMadeUp(t, nodes, perNode)
	page := openDashboard(t, server.address)
	page.await(`all("#grid .row").length + " " + all("#grid .rank.coloured").length`, fmt.Sprint(nodes, nodes*perNode))
	page.await(`ranks("#grid .unfetched")`, "3,8190,8191")
	page.pointAt(`[data-rank="9"]`)
	page.await(`ranks(".peer")`, "8,9,10,11,12,13,14,15")
	page.pointAt(`h1`)
	page.search("gpu1000")
	page.await(`text("#details h2")`, "gpu1000")

	rig.Eventually(t, "five refreshes", func() error {
		server.mu.Lock()
		defer server.mu.Unlock()
		asked := server.asked
		if asked["/v1/jobs"] < 5 {
			return fmt.Errorf("there have been %d", asked["/v1/jobs"])
		}
		if asked["/v1/jobs/big/plan"] != 1 || asked["/v1/jobs/big/plan/groups"] != 1 || asked["/v1/nodes"] > 2 {
			t.Errorf("the page asks again and again for what is large and has not changed: %v", asked)
		}
		return nil
	})
}
