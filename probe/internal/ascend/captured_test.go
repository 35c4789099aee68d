//go:build linux

package ascend_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/probe"
	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/ascend"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
	"github.com/rankcoord/rankcoord/probe/standin"
)

func processCount(d device.Device) any { return len(d.PIDs) }

func TestCapturedAscend(t *testing.T) {
	c := standin.Reference(t, "ascend")
	info := func(capture string) probe.Report {
		_, r := c.Play("npu-smi", standin.Outputs{"info": "info-" + capture})
		return r
	}

	m, r := c.Play("npu-smi", standin.Outputs{"info": "info-910b4-24.1.rc3", "info?-m": "map-910b4"})
	standin.Expect(t, r, standin.Index, standin.Counting("npu:", 8))
	standin.Expect(t, r, standin.Name, standin.Times(8, "910B4"))
	standin.Expect(t, r, standin.Total, standin.Times(8, "32768"))
	standin.Expect(t, r, standin.Used, "22283 22267 2818 2819 2829 2829 30759 30760")
	standin.Expect(t, r, standin.Load, "0 0 0 0 0 0 82 68")
	standin.Expect(t, r, processCount, "1 1 0 0 0 0 1 1")
	standin.Expect(t, r, standin.Health, "busy busy free free free free busy busy")
	m.File("/etc/hccn.conf", c.Text("hccn-conf-8"))
	r = m.Probe()
	standin.Equal(t, []string{r.Devices[0].IP, r.Devices[7].IP}, []string{"192.0.2.45", "192.0.2.223"})

	r = info("910b2c-23.0.3")
	standin.Expect(t, r, standin.Name, standin.Times(2, "910B2C"))
	standin.Expect(t, r, standin.Used, "3317 3316")
	standin.Expect(t, r, standin.Total, standin.Times(2, "65536"))
	standin.Expect(t, r, processCount, "0 0")

	m, r = c.Play("npu-smi", standin.Outputs{"info": "info-910c-a3-24.1.rc3.3"})
	standin.Expect(t, r, standin.Index, standin.Counting("npu:", 16))
	standin.Expect(t, r, standin.Physical, standin.Counting("", 16))
	standin.Expect(t, r, standin.Name, standin.Times(16, "Ascend910"))
	standin.Expect(t, r, standin.Total, standin.Times(16, "65536"))
	standin.Expect(t, r, standin.Load, standin.Times(16, "0"))
	standin.Expect(t, r, standin.Health, standin.Times(8, "free")+" "+standin.Times(8, "busy"))
	standin.Expect(t, r, processCount, standin.Times(8, "0")+" "+standin.Times(8, "1"))
	m.File("/etc/hccn.conf", c.Text("hccn-conf-16-a3"))
	r = m.Probe()
	standin.Equal(t, []string{r.Devices[0].IP, r.Devices[15].IP}, []string{"192.0.2.24", "192.0.2.94"})
	standin.Equal(t, fmt.Sprint(driver.Numbered(strings.Fields(c.Text("ls-dev-davinci-a3")), "davinci")), "["+standin.Counting("", 16)+"]")

	r = info("310p3-duo-24.1.0.1")
	standin.Expect(t, r, standin.Index, standin.Counting("npu:", 8))
	standin.Expect(t, r, standin.Physical, standin.Counting("", 8))
	standin.Expect(t, r, standin.Total, standin.Times(4, "44280 43693"))
	standin.Expect(t, r, standin.Partition, standin.Times(4, "0 1"))
	standin.Expect(t, r, standin.Health, standin.Times(8, "free"))
	standin.Equal(t, r.Devices[0].PCIAddress, r.Devices[1].PCIAddress)

	r = info("310b4-alarm-23.0.0")
	standin.Expect(t, r, func(d device.Device) any {
		return []any{d.Name, standin.Used(d), standin.Total(d), d.PCIAddress, d.Health}
	}, "[310B4 3628 15609  free]")

	r = info("950pr-25.7.rc1.6")
	standin.Expect(t, r, func(d device.Device) any {
		return []any{d.Name, standin.Used(d), standin.Total(d), d.PCIAddress, d.PIDs}
	},
		"[Ascend950PR 128980 131072 0000:01:00.0 [44205 43902]]")

	_, r = c.Play("npu-smi", standin.Outputs{"info": "info-310-20.2.0-manual", "info?-m": "map-310-manual"})
	standin.Expect(t, r, standin.Index, standin.Counting("npu:", 4))
	standin.Expect(t, r, standin.Name, standin.Times(4, "310"))
	standin.Expect(t, r, standin.Used, standin.Times(4, "2703"))
	standin.Expect(t, r, standin.Total, standin.Times(4, "8192"))

	_, r = c.Play("npu-smi", standin.Outputs{"info": "info-910a-22.0.3.1-manual", "info?-m": "map-910a"})
	standin.Expect(t, r, standin.Used, standin.Times(8, "0"))
	standin.Expect(t, r, standin.Total, standin.Times(8, "32768"))

	r = info("910-warning-24.1.RC2-manual")
	standin.Expect(t, r, func(d device.Device) any { return strings.Contains(d.Reason, "Warning") }, standin.Times(2, "false false false true"))
	standin.Expect(t, r, standin.Total, standin.Times(8, "32768"))
	standin.Expect(t, r, processCount, standin.Times(8, "4"))
}

// A probe counts the chips if it cannot use the map, so the maps need a test of their own.
func TestCapturedAscendNumbering(t *testing.T) {
	c := standin.Reference(t, "ascend")
	eightCards, oneCard := map[[2]int]int{}, map[[2]int]int{}
	for i := range 8 {
		eightCards[[2]int{i, 0}], oneCard[[2]int{6, i % 4}] = i, i%4
	}
	standin.Equal(t, ascend.LogicalIDs(ascend.ParseMap(c.Text("map-910b4"))), eightCards)
	standin.Equal(t, ascend.LogicalIDs(ascend.ParseMap(c.Text("map-910a"))), eightCards)
	standin.Equal(t, ascend.LogicalIDs(ascend.ParseList(c.Text("list-910b4"))), eightCards)
	standin.Equal(t, ascend.LogicalIDs(ascend.ParseMap(c.Text("map-310-manual"))), oneCard)
}
