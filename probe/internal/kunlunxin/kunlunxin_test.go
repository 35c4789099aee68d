//go:build linux

package kunlunxin_test

import (
	_ "embed"
	"testing"

	"github.com/rankcoord/rankcoord/probe"
	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
	"github.com/rankcoord/rankcoord/probe/internal/kunlunxin"
	"github.com/rankcoord/rankcoord/probe/standin"
)

// Made-up output in each of the layouts that the tool has.
var (
	//go:embed testdata/machine.txt
	xpuMachine string
	//go:embed testdata/details.txt
	xpuDetails string
	//go:embed testdata/table.txt
	xpuTable string
	//go:embed testdata/old-table.txt
	xpuOldTable string
)

func TestKunlunxin(t *testing.T) {
	t.Run("machine output", func(t *testing.T) {
		m := standin.NewHost(t)
		m.Tool("xpu-smi", standin.Outputs{"-m": xpuMachine, "-q": xpuDetails})
		p := m.Prober(probe.Options{})
		r := p.Probe(t.Context())
		standin.Expect(t, r, standin.Index, "xpu:0 xpu:1 xpu:2")
		standin.Expect(t, r, standin.Name, standin.Times(3, "P999 OAM"))
		standin.Expect(t, r, standin.Used, "10 20 30")
		standin.Expect(t, r, standin.UUID, "GPU-0000-01 - GPU-0000-03")
		standin.Expect(t, r, standin.Health, "free busy failed")

		m.Tool("xpu-smi", standin.Outputs{"-m": xpuMachine})
		standin.Equal(t, p.Probe(t.Context()).Devices, r.Devices) // losing -q changes no identity
	})
	t.Run("table", func(t *testing.T) {
		m := standin.NewHost(t)
		m.Tool("xpu-smi", standin.Outputs{"''": xpuTable})
		r := m.Probe()
		standin.Expect(t, r, standin.Name, "P999 OAM")
		standin.Expect(t, r, standin.Total, "50000")
		standin.Expect(t, r, standin.Load, "7")
		standin.Expect(t, r, standin.Reason, driver.UncorrectedECC)
	})
	t.Run("Intel's namesake", func(t *testing.T) {
		m := standin.NewHost(t)
		m.Tool("xpu-smi", standin.Outputs{"''": "| Intel XPU-SMI |\n" + xpuTable})
		r := m.Probe()
		standin.Expect(t, r, standin.Index, "")
		standin.ExpectNote(t, r, "is Intel's")

		m.Tool("xpu_smi", standin.Outputs{"''": xpuOldTable})
		r = m.Probe()
		standin.Expect(t, r, standin.Total, "16000")
		standin.Expect(t, r, standin.Load, "60")
	})
}

func TestCapturedKunlunxin(t *testing.T) {
	c := standin.Reference(t, "kunlunxin")
	_, r := c.Play("xpu-smi", standin.Outputs{"-m": "machine-p800", "-q": "query-p800-card6"})
	standin.Expect(t, r, standin.Index, standin.Counting("xpu:", 8))
	standin.Expect(t, r, standin.Name, standin.Times(8, "P800 OAM"))
	standin.Expect(t, r, standin.Total, standin.Times(8, "98304"))
	standin.Expect(t, r, standin.Used, "838 312 0 1844 2158 2970 1584 1582")
	standin.Expect(t, r, standin.Load, "0 100 0 0 0 0 0 37")
	standin.Expect(t, r, standin.Health, "free busy "+standin.Times(6, "free"))
	standin.Expect(t, r, standin.UUID, standin.Times(6, "-")+" GPU-00000000-0000-0000-0000-000000000006 -")

	_, r = c.Play("xpu-smi", standin.Outputs{"''": "table-p800-5.0.21.26"})
	standin.Expect(t, r, func(d device.Device) any {
		return []any{d.Name, standin.Used(d), standin.Total(d), standin.Load(d), d.Health}
	}, standin.Times(8, "[P800 OAM 0 98304 0 free]"))

	_, r = c.Play("xpu_smi", standin.Outputs{"''": "table-r300-xre4"})
	standin.Expect(t, r, func(d device.Device) any { return []any{d.Name, standin.Used(d), standin.Total(d), standin.Load(d)} }, standin.Times(2, "[R300 0 32768 0]"))
	standin.Expect(t, r, standin.Address, "0000:53:00.0 0000:56:00.0")
}

func FuzzKunlunxinMachine(f *testing.F) { standin.FuzzDevices(f, kunlunxin.ParseMachine, xpuMachine) }

func FuzzKunlunxinTable(f *testing.F) {
	standin.FuzzDevices(f, kunlunxin.ParseTable, xpuTable, xpuOldTable)
}

func FuzzKunlunxinDetails(f *testing.F) {
	standin.FuzzDevices(f, func(text string) ([]driver.Reading, error) {
		all, err := kunlunxin.ParseMachine(xpuMachine)
		kunlunxin.AddDetails(all, text)
		return all, err
	}, xpuDetails)
}
