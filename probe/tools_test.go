//go:build linux

package probe_test

import (
	_ "embed"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/probe"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
	"github.com/rankcoord/rankcoord/probe/standin"
)

// Any vendor's tool will do for these tests.
var (
	//go:embed internal/cambricon/testdata/table.txt
	cnmonTable string
	//go:embed internal/ascend/testdata/training.txt
	npuTraining string
	//go:embed internal/kunlunxin/testdata/machine.txt
	xpuMachine string
	//go:embed internal/kunlunxin/testdata/old-table.txt
	xpuOldTable string
)

func TestABrokenToolCostsItsProbeAlone(t *testing.T) {
	cutShort := strings.Join(strings.SplitAfter(cnmonTable, "\n")[:10], "")
	for _, tc := range []struct{ name, script, note string }{
		{"fails", "echo \"no driver, says $$\" >&2; exit 3", "cnmon failed (exit status 3): no driver"},
		{"is killed", "kill -KILL $$", "cnmon failed (signal: killed)"},
		{"is silent", "true", "cnmon printed something unknown"},
		{"prints nonsense", "echo cards: $$", "cnmon printed something unknown"},
		{"stops halfway", "cat <<'END'\n" + cutShort + "END", "cut short"},
		{"floods", "head -c 5000000 /dev/zero", "printed more than 4 MiB"},
		{"is removed", "", "cnmon is not on PATH"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			m := standin.NewHost(t)
			m.Tool("cnmon", standin.Outputs{"''": cnmonTable})
			p := m.Prober(probe.Options{})
			good := p.Probe(t.Context())

			if m.Script("cnmon", tc.script); tc.script == "" {
				standin.Must(t, os.Remove(m.Root+"/bin/cnmon"))
			}
			m.Tool("xpu_smi", standin.Outputs{"''": xpuOldTable})
			r := p.Probe(t.Context())
			standin.Expect(t, r, standin.Index, "xpu:0 mlu:0 mlu:1")
			standin.Equal(t, r.Devices[1:], good.Devices)
			standin.ExpectNote(t, r, tc.note, "keeping the last good reading")
			standin.Equal(t, p.Probe(t.Context()).Notes, r.Notes)

			m.Tool("cnmon", standin.Outputs{"''": cnmonTable})
			standin.Equal(t, p.Probe(t.Context()).Notes, nil)
		})
	}
}

func TestUnknownOutputIsNeverNoDevices(t *testing.T) {
	m := standin.NewHost(t)
	tools := []string{"nvidia-smi", "npu-smi", "xpu-smi", "cnmon"}
	for _, name := range tools {
		m.Script(name, "echo 'Segments, rows, columns'; echo '1, 2, 3'")
	}
	r := m.Probe()
	for _, name := range tools {
		standin.ExpectNote(t, r, name+" printed something unknown")
	}
}

func TestAHangingToolIsKilledWithItsChildren(t *testing.T) {
	m := standin.NewHost(t)
	m.Script("cnmon", "sleep 600 & echo $! > pid; wait")
	p := m.Prober(probe.Options{Timeout: 200 * time.Millisecond})
	var pid int
	standin.Eventually(t, "the hang is reported", func() bool {
		r := p.Probe(t.Context())
		pid, _ = driver.Number(m.Text("pid"))
		return pid != 0 && standin.HasNote(r, "cnmon: no answer within 200ms")
	})
	standin.Eventually(t, "the tool's child ends", func() bool { return standin.Ended(pid) })
}

func TestToolsSeeNoSecretAndNoMask(t *testing.T) {
	m := standin.NewHost(t)
	m.Setenv("COORD_SECRET=hush", "CN_VISIBLE_DEVICES=1", "VENDOR_HOME=/opt")
	m.Script("cnmon", "env > seen")
	m.Probe()
	seen := m.Text("seen")
	if strings.Contains(seen, "hush") || strings.Contains(seen, "CN_VISIBLE") || !strings.Contains(seen, "VENDOR_HOME") {
		t.Errorf("the tool's environment:\n%s", seen)
	}
}

func TestAToolIsJudgedByItsOutput(t *testing.T) {
	for tool, table := range map[string]string{
		"nvidia-smi": "index, uuid, memory.total [MiB]\n0, GPU-a-0, 100 MiB\n1, GPU-a-1, 100 MiB\n",
		"npu-smi":    npuTraining, "cnmon": cnmonTable, "xpu-smi": xpuMachine,
	} {
		m := standin.NewHost(t)
		m.File("table", table)
		m.Script(tool, "cat table")
		want := m.Probe().Devices
		m.Script(tool, "echo 'Warning: old, very old' >&2; cat table; echo; echo 'WARNING: infoROM is corrupted'; exit 14")
		if r := m.Probe(); len(want) < 2 || standin.Show(r, standin.Index) != standin.Show(probe.Report{Devices: want}, standin.Index) || r.Notes != nil {
			t.Errorf("%s with a warning lists %q, and notes %q", tool, standin.Show(r, standin.Index), r.Notes)
		}

		for _, status := range []string{"0", "4"} {
			m.Script(tool, "echo 'a banner'; echo 'Failed to start: Insufficient Permissions'; exit "+status)
			standin.ExpectNote(t, m.Probe(), "permission denied", "Insufficient Permissions")
			m.Script(tool, "echo 'a banner'; echo 'dcmi module initialize failed'; exit "+status)
			standin.Equal(t, m.Probe().Failure(), "") // the bus has no such device
		}
		standin.Must(t, os.Chmod(m.Root+"/bin/"+tool, 0o600))
		standin.ExpectNote(t, m.Probe(), tool+": permission denied")
	}
}
