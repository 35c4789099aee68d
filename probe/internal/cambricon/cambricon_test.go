//go:build linux

package cambricon_test

import (
	_ "embed"
	"testing"

	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/cambricon"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
	"github.com/rankcoord/rankcoord/probe/standin"
)

// cnmonTable is made up, in the layout that cnmon has.
//
//go:embed testdata/table.txt
var cnmonTable string

func TestCambricon(t *testing.T) {
	m := standin.NewHost(t)
	m.Tool("cnmon", standin.Outputs{"''": cnmonTable})
	r := m.Probe()
	standin.Expect(t, r, standin.Index, "mlu:0 mlu:1")
	standin.Expect(t, r, standin.Name, "MLU999 MLU999")
	standin.Expect(t, r, standin.Address, "0000:d1:00.0 0000:d2:00.0")
	standin.Expect(t, r, standin.Total, "20000 20000")
	standin.Expect(t, r, standin.Load, "9 0")
	standin.Expect(t, r, standin.Reason, "- "+driver.HeldExclusive)
}

func TestCapturedCambricon(t *testing.T) {
	c := standin.Reference(t, "cambricon")
	all := func(d device.Device) any { return []any{d.Name, standin.Used(d), standin.Total(d), standin.Load(d)} }
	_, r := c.Play("cnmon", standin.Outputs{"''": "cnmon-4.20.11-mlu370-x4"})
	standin.Expect(t, r, all, standin.Times(3, "[MLU370-X4 0 23308 0]"))
	standin.Expect(t, r, standin.Address, "- - -")

	_, r = c.Play("cnmon", standin.Outputs{"''": "cnmon-5.10.13-mlu370-x8"})
	standin.Expect(t, r, all, standin.Times(2, "[MLU370-X8 0 23374 0]"))
	standin.Expect(t, r, standin.Address, "0000:39:00.0 0000:3d:00.0")
}

func FuzzCnmon(f *testing.F) { standin.FuzzDevices(f, cambricon.ParseTable, cnmonTable) }
