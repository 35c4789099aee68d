//go:build linux

package ascend_test

import (
	_ "embed"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/rankcoord/rankcoord/probe"
	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/ascend"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
	"github.com/rankcoord/rankcoord/probe/standin"
)

// Made-up output in each of the layouts that the tool has.
var (
	//go:embed testdata/training.txt
	npuTraining string
	//go:embed testdata/training-map.txt
	npuMap string
	//go:embed testdata/training-list.txt
	npuList string
	//go:embed testdata/inference.txt
	npuInference string
	//go:embed testdata/wide.txt
	npuWide string
	//go:embed testdata/wide-map.txt
	npuWideMap string
)

const hccnConf = "address_4=192.0.2.4\nnetmask_4=255.255.255.0\naddress_6 = 192.0.2.6\naddress_7=none\n"

func TestAscend(t *testing.T) {
	t.Run("numbered by the map", func(t *testing.T) {
		m := standin.NewHost(t)
		m.Tool("npu-smi", standin.Outputs{"info": npuTraining, "info?-m": npuMap})
		m.File("/etc/hccn.conf", hccnConf)
		r := m.Probe()
		standin.Expect(t, r, standin.Index, "npu:0 npu:1 npu:2")
		standin.Expect(t, r, standin.Address, "0000:0c:00.0 0000:ab:00.0 0000:0d:00.0")
		standin.Expect(t, r, standin.Used, "3001 3000 60000")
		standin.Expect(t, r, standin.Total, standin.Times(3, "64000"))
		standin.Expect(t, r, standin.Health, "free free busy")
		standin.Expect(t, r, standin.Physical, "6 4 7")
		standin.Expect(t, r, standin.IP, "192.0.2.6 192.0.2.4 -")
		standin.Expect(t, r, standin.PIDs, "[] [] [71 72]")
		standin.Equal(t, r.Devices[0].Reason, "npu-smi reports its health as Warning")
	})
	t.Run("numbered by the list of cards", func(t *testing.T) {
		m := standin.NewHost(t)
		m.Tool("npu-smi", standin.Outputs{"info": npuTraining, "info?-l": npuList})
		standin.Expect(t, m.Probe(), standin.Index, "npu:0 npu:2 npu:3")
	})
	t.Run("physical ids from the device nodes", func(t *testing.T) {
		m := standin.NewHost(t)
		m.Tool("npu-smi", standin.Outputs{"info": npuTraining})
		for _, node := range []string{"davinci10", "davinci8", "davinci9", "davinci_manager"} {
			m.File("/dev/"+node, "")
		}
		standin.Expect(t, m.Probe(), standin.Physical, "8 9 10")
	})
	t.Run("in a SuperPoD", func(t *testing.T) {
		m := standin.NewHost(t)
		m.File("table", npuTraining)
		m.Script("npu-smi", `if [ "$3" = spod-info ]; then printf 'SDID : 10%s\nSuper Pod Size : 384\nSuper Pod ID : 7\n' $7; else cat table; fi`)
		standin.Expect(t, m.Probe(), func(d device.Device) any { return d.SuperPod + "/" + d.SuperDeviceID }, standin.Times(3, "7/100"))
	})
	t.Run("two chips on one address", func(t *testing.T) {
		m := standin.NewHost(t)
		m.Tool("npu-smi", standin.Outputs{"info": npuInference})
		r := m.Probe()
		standin.Expect(t, r, standin.Index, "npu:0 npu:1")
		standin.Expect(t, r, standin.Physical, "2 3")
		standin.Expect(t, r, standin.Total, "20000 19000")
		standin.Expect(t, r, standin.Health, "busy failed")
	})
	t.Run("a map with no logical ids", func(t *testing.T) {
		m := standin.NewHost(t)
		m.Tool("npu-smi", standin.Outputs{"info": npuWide, "info?-m": npuWideMap})
		r := m.Probe()
		standin.Expect(t, r, standin.Index, "npu:0")
		standin.Expect(t, r, standin.Physical, "11")
		standin.Expect(t, r, standin.Load, "12")
		standin.Expect(t, r, standin.Name, "Ascend950Z")
	})
}

func TestNPUSMINeverRunsTwiceAtOnce(t *testing.T) {
	m := standin.NewHost(t)
	m.File("table", npuInference)
	m.Script("npu-smi", "mkdir running || touch clashed; cat table; rmdir running")
	probers := []*probe.Prober{m.Prober(probe.Options{}), m.Prober(probe.Options{}), m.Prober(probe.Options{})}
	var wg sync.WaitGroup
	for i := range 2 * len(probers) {
		wg.Go(func() { standin.Expect(t, probers[i/2].Probe(t.Context()), standin.Index, "npu:0 npu:1") })
	}
	wg.Wait()
	if _, err := os.Stat(m.Root + "/clashed"); err == nil {
		t.Error("two ran at once")
	}
}

func FuzzAscendInfo(f *testing.F) {
	outOfOrder, listedTwice := strings.Replace(npuTraining, "| 4 ", "| 9 ", 1), strings.Replace(npuTraining, "| 4 ", "| 6 ", 1)
	standin.FuzzDevices(f, ascend.ReadInfo, npuTraining, npuInference, npuWide, outOfOrder, listedTwice)
}

// FuzzLenientParsers covers the parsers that skip whatever they do not understand.
func FuzzLenientParsers(f *testing.F) {
	for _, seed := range []string{npuMap, npuWideMap, npuList, hccnConf} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, ids := range []map[[2]int]int{ascend.LogicalIDs(ascend.ParseMap(text)), ascend.LogicalIDs(ascend.ParseList(text))} {
			for chip, id := range ids {
				if min(chip[0], chip[1], id) < 0 {
					t.Errorf("chip %v has the id %d", chip, id)
				}
			}
		}
		for id, address := range ascend.ParseHCCN(text) {
			if id < 0 || address != driver.Printable(address) {
				t.Errorf("chip %d has the address %q", id, address)
			}
		}
	})
}
