//go:build linux

package probe_test

import (
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/probe"
	"github.com/rankcoord/rankcoord/probe/standin"
)

func firstLines(text string, n int) string {
	return strings.Join(strings.SplitAfter(text, "\n")[:n], "")
}

func TestATableCutAtAnyLineFailsNoDevice(t *testing.T) {
	for _, tc := range []struct{ tool, args, text string }{
		{"npu-smi", "info", npuTraining},
		{"cnmon", "''", cnmonTable + "\n+------------+\n| Processes: |\n+------------+\n"},
	} {
		m := standin.NewHost(t)
		m.Tool(tc.tool, standin.Outputs{tc.args: tc.text})
		p := m.Prober(probe.Options{})
		good := standin.Show(p.Probe(t.Context()), standin.Health)
		for n := strings.Count(tc.text, "\n"); n >= 0; n-- {
			m.Tool(tc.tool, standin.Outputs{tc.args: firstLines(tc.text, n)})
			p.Probe(t.Context())
			standin.Expect(t, p.Probe(t.Context()), standin.Health, good)
		}
	}
}

func TestASecondProbeConfirmsThatADeviceHasVanished(t *testing.T) {
	m := standin.NewHost(t)
	p := m.Prober(probe.Options{})
	for _, step := range []struct {
		lines int
		want  string
	}{{2, "free busy"}, {1, "free busy"}, {2, "free busy"}, {1, "free busy"}, {1, "free failed"}, {1, "free failed"}} {
		m.Tool("xpu-smi", standin.Outputs{"-m": firstLines(xpuMachine, step.lines)})
		standin.Expect(t, p.Probe(t.Context()), standin.Health, step.want)
	}
	standin.Equal(t, p.Probe(t.Context()).Notes, nil)
}

func TestAnOldReadingIsNoFailure(t *testing.T) {
	m := standin.NewHost(t)
	m.Setenv("CN_VISIBLE_DEVICES=")
	m.Tool("cnmon", standin.Outputs{"''": cnmonTable})
	p := m.Prober(probe.Options{})
	p.Probe(t.Context())
	m.Script("cnmon", "exit 1")
	r := p.Probe(t.Context())
	standin.Equal(t, r.Failure(), "")
	for _, b := range r.Backends {
		standin.Equal(t, b.Failing, b.Name == "cambricon")
	}
}

func TestUsableSaysOnceThatThereIsNothing(t *testing.T) {
	_, err := standin.NewHost(t).Probe().Usable(1)
	if err == nil || strings.Count(err.Error(), "no accelerator") != 1 || !strings.Contains(err.Error(), "npu-smi") {
		t.Errorf("got %v", err)
	}
}
