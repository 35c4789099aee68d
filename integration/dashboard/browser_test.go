//go:build linux && system

package dashboard

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/probe/device"
)

func TestSystemDashboardFollowsAJobThroughALoss(t *testing.T) {
	const markup = `<img src=x onerror="document.title='owned'"><b>bold</b>&amp;`
	cluster := rig.NewCluster(t)
	coordd := cluster.Coordinator()
	ui := cluster.Ctl("ui", "--no-browser", "--listen", "127.0.0.1:0")
	ui.Await("/\n")
	page := openDashboard(t, strings.TrimSpace(ui.Stdout()))
	page.await(`text("#jobs h2")`, "No jobs")
	page.await(`window.firstLoad = "yes"`, "yes")

	startAgent := func(name, leaf string) *rig.Server {
		return cluster.Agent(name, "--simulate", "gpu=4", "--topology", "spine/"+leaf, "--label", "note="+markup)
	}
	first := startAgent("n1", "leaf1")
	spec := api.JobSpec{Name: "llama", Nodes: 2, Spares: 1, Layout: groups.Layout{Parallel: &groups.Parallel{TP: 2}}}
	if _, err := coordd.Client.Submit(t.Context(), spec); err != nil {
		t.Fatal(err)
	}
	page.await(`text("h1 .badge")`, "waiting")
	page.await(`text("#jobs [aria-current] small").includes("1 of 2 nodes")`, "true")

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
	page.do(chromedp.Click(chromedp.CSS(`[data-kind=dp]`)))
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

	page.do(chromedp.Click(chromedp.CSS(`[href="#nodes"]`)))
	page.await(`text("#grid .lost b")`, "n2")

	coordd.Kill()
	page.await(`text("#trouble:not([hidden])").includes("unreachable")`, "true")
	coordd.Restart()
	page.await(`text("#connection")`, "live")
	page.await(`window.firstLoad`, "yes")
}

func TestSystemDashboardShowsAThousandNodes(t *testing.T) {
	const nodes, perNode = 1024, 8
	coordd := rig.NewOpenCluster(t).Coordinator()
	answers := madeUpJob(t, nodes, perNode)
	var mu sync.Mutex
	asked := map[string]int{}
	files := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: coordd.Addr})
	// The prefix shows that the page asks for everything by relative URLs.
	server := httptest.NewServer(http.StripPrefix("/behind/a/proxy", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		asked[r.URL.Path]++
		mu.Unlock()
		if answer, madeUp := answers[r.URL.Path]; madeUp {
			_ = json.NewEncoder(w).Encode(answer) // the page shows what it makes of it
		} else {
			files.ServeHTTP(w, r)
		}
	})))
	t.Cleanup(server.Close)

	page := openDashboard(t, server.URL+"/behind/a/proxy/")
	page.await(`all("#grid .row").length + " " + all("#grid .rank.coloured").length`, fmt.Sprint(nodes, nodes*perNode))
	page.await(`ranks("#grid .unfetched")`, "3,8190,8191")
	page.pointAt(`[data-rank="9"]`)
	page.await(`ranks(".peer")`, "8,9,10,11,12,13,14,15")
	page.pointAt(`h1`)
	page.do(chromedp.SendKeys(chromedp.CSS("#find"), "gpu1000"))
	page.await(`text("#details h2")`, "gpu1000")

	rig.Eventually(t, "five refreshes", func() error {
		mu.Lock()
		defer mu.Unlock()
		if asked["/v1/jobs"] < 5 {
			return fmt.Errorf("there have been %d", asked["/v1/jobs"])
		}
		if asked["/v1/jobs/big/plan"] != 1 || asked["/v1/jobs/big/plan/groups"] != 1 || asked["/v1/nodes"] > 2 {
			t.Errorf("the page asks again and again for what is large and has not changed: %v", asked)
		}
		return nil
	})
}

// madeUpJob returns, by path, a coordinator's answers for a running job named big.
func madeUpJob(t *testing.T, nodes, perNode int) map[string]any {
	world := nodes * perNode
	job := api.Job{
		Name: "big", UID: "u", State: api.Running, Generation: 1, WorldSize: world, Nodes: nodes, Unfetched: fmt.Sprintf("3,%d-%d", world-2, world-1),
		Locality: []api.Locality{{Kind: groups.DefaultGroup, Groups: 1, Crossing: 1}, {Kind: "tp", Groups: nodes, InNode: nodes}},
	}
	plan := api.Plan{Job: job.Name, UID: job.UID, Generation: 1, WorldSize: world}
	var listed []api.Node
	for i := range nodes {
		node := api.Node{Name: fmt.Sprintf("gpu%04d", i), State: api.Ready, Topology: []string{fmt.Sprint("spine", i/256), fmt.Sprint("leaf", i/32)}}
		seat := api.PlanNode{Name: node.Name, FirstRank: i * perNode, Ranks: perNode, Topology: node.Topology}
		for index := range perNode {
			info := device.Info{Kind: device.GPU, Vendor: device.NVIDIA, Index: index, UUID: fmt.Sprintf("GPU-%036d", seat.FirstRank+index), Name: "Made up"}
			seat.Devices = append(seat.Devices, info)
			node.Devices = append(node.Devices, api.NodeDevice{Info: info, Health: device.Free, Job: job.Name})
		}
		listed, plan.Nodes = append(listed, node), append(plan.Nodes, seat)
	}
	all, err := groups.New(groups.Layout{Parallel: &groups.Parallel{TP: perNode}}, world)
	if err != nil {
		t.Fatal(err)
	}
	return map[string]any{
		"/v1/jobs": map[string]any{"jobs": []api.Job{job}}, "/v1/nodes": map[string]any{"nodes": listed},
		"/v1/jobs/big": job, "/v1/jobs/big/plan": plan,
		"/v1/jobs/big/plan/groups": map[string]any{"world_size": world, "groups": slices.Collect(all.OfKind("tp"))},
	}
}

// dashboardPage is a tab of Chromium.
type dashboardPage struct {
	t   *testing.T
	tab context.Context
}

func openDashboard(t *testing.T, address string) dashboardPage {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("this test needs Chromium: %v", err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(chromium), chromedp.WindowSize(1400, 1000), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, cancel := context.WithTimeout(context.Background(), 4*rig.Patience)
	t.Cleanup(cancel)
	browser, closeBrowser := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(closeBrowser)
	tab, closeTab := chromedp.NewContext(browser)
	t.Cleanup(closeTab)
	page := dashboardPage{t, tab}
	page.do(chromedp.Navigate(address))
	return page
}

func (p dashboardPage) do(step chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	if err := chromedp.Do(p.tab, step); err != nil {
		p.t.Fatal(err)
	}
}

const dashboardQueries = `
	const all = (selector) => [...document.querySelectorAll(selector)];
	const text = (selector) => all(selector).map((element) => element.textContent).join();
	const ranks = (selector) => all("#grid [data-rank]").filter((cell) => cell.matches(selector)).map((cell) => cell.dataset.rank).join();`

// await returns once an expression, which may use dashboardQueries, has a value.
func (p dashboardPage) await(expression, want string) {
	p.t.Helper()
	rig.Eventually(p.t, fmt.Sprintf("%s to be %q", expression, want), func() error {
		got, err := chromedp.Run(p.tab, chromedp.Evaluate[string](fmt.Sprintf("{%s String(%s)}", dashboardQueries, expression)))
		if err == nil && got != want {
			err = fmt.Errorf("it is %q", got)
		}
		return err
	})
}

// pointAt moves the mouse onto an element.
func (p dashboardPage) pointAt(selector string) {
	p.t.Helper()
	box, err := chromedp.Run(p.tab, chromedp.Evaluate[map[string]float64](fmt.Sprintf("document.querySelector(%q).getBoundingClientRect().toJSON()", selector)))
	if err != nil {
		p.t.Fatal(err)
	}
	p.do(chromedp.MouseEvent("mouseMoved", box["x"]+box["width"]/2, box["y"]+box["height"]/2))
}
