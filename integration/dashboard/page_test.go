//go:build linux && system

package dashboard

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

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
	page.resize(1280, 800)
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
	const ranks = (selector) => all("#grid [data-rank]").filter((cell) => cell.matches(selector)).map((cell) => cell.dataset.rank).join();
	const one = (selector) => document.querySelector(selector);
	const seen = (selector) => {
		const element = one(selector), { top, bottom, left, right } = element.getBoundingClientRect();
		return top >= 0 && left >= 0 && bottom <= innerHeight + 1 && right <= innerWidth &&
			element.contains(document.elementFromPoint((left + right) / 2, (top + bottom) / 2));
	};
	const luminance = (colour) => {
		const [r, g, b, alpha = 255] = colour.match(/[\d.]+/g).map(Number);
		const linear = (c) => ((c / 255 + 0.055) / 1.055) ** 2.4;
		return alpha === 255 ? 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) : NaN;
	};
	const contrast = (element) => {
		const both = ["color", "backgroundColor"].map((part) => luminance(getComputedStyle(element)[part]) + 0.05);
		return Math.max(...both) / Math.min(...both);
	};`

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

func (p dashboardPage) click(selector string) {
	p.t.Helper()
	p.do(chromedp.Click(chromedp.CSS(selector)))
}

// search types text into the search box, in place of what is there.
func (p dashboardPage) search(text string) {
	p.t.Helper()
	p.await(`one("#find").value = ""`, "")
	p.do(chromedp.SendKeys(chromedp.CSS("#find"), text))
}

func (p dashboardPage) resize(width, height int64) {
	p.t.Helper()
	p.do(chromedp.EmulateViewport(width, height))
}

// picture saves the window as NAME.png in the folder that COORD_TEST_PICTURES names, if it names one.
func (p dashboardPage) picture(name string) {
	p.t.Helper()
	if dir := os.Getenv("COORD_TEST_PICTURES"); dir != "" {
		png, err := chromedp.Run(p.tab, chromedp.CaptureScreenshot())
		rig.Must(p.t, err)
		rig.Must(p.t, os.WriteFile(filepath.Join(dir, name+".png"), png, 0o600))
	}
}
