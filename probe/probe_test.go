package probe_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rankcoord/rankcoord/probe"
	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
	"github.com/rankcoord/rankcoord/probe/standin"
)

// simulate returns a prober whose devices follow the returned function's conditions.
func simulate(m standin.Host, opts probe.Options, conditions string) (*probe.Prober, func(string)) {
	opts.Simulate += ",conditions=" + m.File("conditions", conditions)
	return m.Prober(opts), func(text string) { m.File("conditions", text) }
}

func TestAMachineWithNoAccelerator(t *testing.T) {
	r := standin.NewHost(t).Probe()
	standin.ExpectNote(t, r, "no accelerator found", "libnvidia-ml.so.1", "npu-smi")
	var names []string
	for _, b := range r.Backends {
		names = append(names, b.Name)
		if b.Available != (b.Name == "cpu") || b.Available != (b.Reason == "") {
			t.Errorf("backend %+v", b)
		}
	}
	standin.Equal(t, names, []string{"nvidia", "amd", "ascend", "kunlunxin", "cambricon", "directml", "cpu"})

	text, err := json.Marshal(r)
	standin.Must(t, err)
	for _, part := range []string{
		`"devices":[]`, `"main_device":{"kind":"cpu"`, `"secondary_device":{"kind":"cpu"`, `"warning":"no accelerator`,
		`"cuda_available":false`, `"directml_available":false`, `"cpu_logical_cores":`, `"cpu_threads_configured":`,
	} {
		if !strings.Contains(string(text), part) {
			t.Errorf("%s lacks %s", text, part)
		}
	}
}

func TestChoosing(t *testing.T) {
	type kinds = []device.Kind
	const spec = "directml=1,npu=2,gpu=3"
	for _, tc := range []struct {
		name             string
		opts             probe.Options
		conditions, want string
	}{
		{"by default", probe.Options{}, "", "gpu:0 gpu:1"},
		{"past a busy one", probe.Options{}, "0 busy", "gpu:1 gpu:2"},
		{"the last usable one", probe.Options{}, "0 busy\n1 failed", "gpu:2 gpu:2"},
		{"none usable", probe.Options{}, "0 busy\n1 busy\n2 busy", "cpu:0 cpu:0 warned"},
		{"busy ones allowed", probe.Options{AllowBusy: true}, "0 busy held\n1 failed\n2 busy", "gpu:0 gpu:2"},
		{"a preference", probe.Options{Prefer: kinds{device.DirectML, device.GPU}}, "", "directml:0 directml:0"},
		{"a preference for what is missing", probe.Options{Prefer: kinds{device.MLU}}, "", "gpu:0 gpu:1"},
		{"the CPU before the rest", probe.Options{Prefer: kinds{device.MLU, device.CPU}}, "", "cpu:0 cpu:0 warned"},
		{"the CPU first", probe.Options{Prefer: kinds{device.CPU}}, "", "cpu:0 cpu:0"},
		{"the CPU only", probe.Options{Device: device.Selector{Kind: device.CPU}}, "", "cpu:0 cpu:0"},
		{"indices in order", probe.Options{Device: device.Selector{Kind: device.NPU, Indices: []int{1, 0}}}, "", "npu:1 npu:0"},
		{"a kind that is not preferred", probe.Options{Prefer: kinds{device.CPU}, Device: device.Selector{Kind: device.NPU}}, "", "npu:0 npu:1"},
	} {
		tc.opts.Simulate = spec
		p, _ := simulate(standin.NewHost(t), tc.opts, tc.conditions)
		r := p.Probe(t.Context())
		got := probe.Label(r.Main) + " " + probe.Label(r.Secondary)
		if r.Warning != "" {
			got += " warned"
		}
		if got != tc.want {
			t.Errorf("%s: %s; want %s", tc.name, got, tc.want)
		}
	}
}

func TestACardListedTwiceIsUsableOnce(t *testing.T) {
	card := func(kind device.Kind, name string) device.Device {
		return device.Device{Info: device.Info{Kind: kind, Name: name}, Health: device.Free, Usable: true}
	}
	r := probe.Report{Devices: []device.Device{card(device.GPU, "A"), card(device.GPU, "A"), card(device.DirectML, "A"), card(device.DirectML, "B")}}
	probe.WithholdTwins(r.Devices)
	standin.Expect(t, r, standin.Health, "free free busy free")
}

func TestSelectorWithinTheMask(t *testing.T) {
	m := standin.NewHost(t)
	m.Setenv("CUDA_VISIBLE_DEVICES=5,6,7")
	r := m.Prober(probe.Options{Simulate: "gpu=8", Device: device.Selector{Kind: device.GPU, Indices: []int{7, 0, 5}}}).Probe(t.Context())
	standin.Expect(t, r, standin.Index, "gpu:7 gpu:5")
	standin.ExpectNote(t, r, "gpu:0 was asked for but is not visible")
}

func TestUsable(t *testing.T) {
	m := standin.NewHost(t)
	p, _ := simulate(m, probe.Options{Simulate: "gpu=4,npu=8"}, "1 busy\n2 failed Xid 79")
	r := p.Probe(t.Context())
	for n, want := range map[int]string{0: "", 1: "gpu:0", 2: "gpu:0 gpu:3", -1: "gpu:0 gpu:3"} {
		devices, err := r.Usable(n)
		standin.Must(t, err)
		standin.Expect(t, probe.Report{Devices: devices}, standin.Index, want)
	}
	m.Setenv("CUDA_VISIBLE_DEVICES=-1")
	hidden := m.Prober(probe.Options{Simulate: "gpu=4"}).Probe(t.Context())
	for _, tc := range []struct {
		report probe.Report
		n      int
		is     error
		says   string
	}{
		{hidden, 1, probe.ErrNoneVisible, `CUDA_VISIBLE_DEVICES="-1"`},
		{r, 5, probe.ErrTooFew, "only 4"},
		{r, 3, probe.ErrOccupied, "only 2 of 4 free; occupied: gpu:1 (busy: its load is 50% or more), gpu:2 (Xid 79)"},
	} {
		if _, err := tc.report.Usable(tc.n); !errors.Is(err, tc.is) || !strings.Contains(err.Error(), tc.says) {
			t.Errorf("Usable(%d) fails with %v; want %v, saying %s", tc.n, err, tc.is, tc.says)
		}
	}
	if _, err := r.Usable(-2); err == nil {
		t.Error("Usable(-2) succeeds")
	}
}

func TestOneSampleRefusesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, set := simulate(standin.NewHost(t), probe.Options{Simulate: "gpu=1"}, "0 busy")
		needOne := func(r probe.Report) error { _, err := r.Usable(1); return err }
		first := p.Probe(t.Context())
		if _, err := p.Confirm(t.Context(), first, needOne); !errors.Is(err, probe.ErrOccupied) {
			t.Errorf("a load that stays gives %v", err)
		}
		set("")
		_, err := p.Confirm(t.Context(), first, needOne)
		standin.Must(t, err)
	})
}

func TestFaultsStayOnRecord(t *testing.T) {
	m, opts := standin.NewHost(t), probe.Options{Simulate: "gpu=4", Name: "n1"}
	p, set := simulate(m, opts, "")
	p.Probe(t.Context())
	set("1 failed Xid 79\n2 busy\n3 gone")
	standin.AwaitChange(t, p)
	standin.Expect(t, p.Probe(t.Context()), standin.Health, "free failed busy failed")
	set("1 failed a later fault\n3 gone")
	r := p.Probe(t.Context())
	standin.Expect(t, r, standin.Reason, "- Xid 79 - the driver no longer lists it")
	standin.Equal(t, p.Faults()[r.Devices[1].Identity(probe.BootID())], "Xid 79")

	restarted := m.Prober(opts)
	restarted.SetFaults(p.Faults())
	standin.Expect(t, restarted.Probe(t.Context()), standin.Health, "free failed free failed")

	p.SetFaults(nil)
	standin.Expect(t, p.Probe(t.Context()), standin.Reason, "- a later fault -")
	set("")
	p.SetFaults(nil)
	standin.Expect(t, p.Probe(t.Context()), standin.Health, standin.Times(4, "free"))

	set("2 melted")
	standin.ExpectNote(t, p.Probe(t.Context()), `"2 melted"`, "keeping the last good reading")
}

func TestSimulation(t *testing.T) {
	m := standin.NewHost(t)
	probe := func(spec, name string) probe.Report {
		return m.Prober(probe.Options{Simulate: spec, Name: name}).Probe(t.Context())
	}
	standin.Equal(t, probe("gpu=2", "a"), probe("gpu=2", "a"))
	seen := map[string]bool{}
	for _, name := range []string{"a", "b"} {
		for _, d := range probe("gpu=2,npu=2", name).Devices {
			if seen[d.UUID] || !d.Simulated || !d.Usable {
				t.Errorf("node %s has %+v", name, d)
			}
			seen[d.UUID] = true
		}
	}
	standin.Equal(t, len(seen), 8)
	standin.Equal(t, probe("gpu=1,vendor=amd", "").Devices[0].Vendor, device.AMD)
	standin.Expect(t, probe("gpu=2, nvlink=rack1", ""), standin.Domain, "rack1 rack1")
	npus := probe("npu=2", "a")
	standin.Expect(t, npus, standin.Physical, "0 1")
	if _, err := netip.ParseAddr(npus.Devices[0].IP); err != nil || npus.Devices[0].IP == npus.Devices[1].IP {
		t.Errorf("the addresses are %s", standin.Show(npus, standin.IP))
	}
}

func TestBadOptions(t *testing.T) {
	for says, opts := range map[string]probe.Options{
		`"gpu" has no value`:   {Simulate: "gpu"},
		`"tpu" is not a kind`:  {Simulate: "tpu=1"},
		`count "0"`:            {Simulate: "gpu=0"},
		`from 1 to 1024`:       {Simulate: "gpu=1025"},
		`"cuda" is given`:      {Simulate: "gpu=1,cuda=2"},
		`names no devices`:     {Simulate: "vendor=amd"},
		`unknown vendor "x"`:   {Simulate: "gpu=1,vendor=x"},
		`add npu=COUNT`:        {Simulate: "gpu=1,vendor=ascend"},
		`only NVIDIA GPUs`:     {Simulate: "npu=1,nvlink=a"},
		`kind "tpu"`:           {Prefer: []device.Kind{"tpu"}},
		`"1" is repeated`:      {Device: device.Selector{Kind: device.GPU, Indices: []int{1, 1}}},
		`timeout -1s is negat`: {Timeout: -time.Second},
	} {
		if _, err := probe.New(opts); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("New fails with %v; want it to say %s", err, says)
		}
	}
}

// wedged is a source that, like a read of sysfs inside a wedged driver, heeds no context.
type wedged chan struct{}

func (w wedged) Read(context.Context) ([]driver.Reading, error) {
	<-w
	return make([]driver.Reading, 1), nil
}

func TestAReadingThatCannotBeInterrupted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, stuck := standin.NewHost(t).Prober(probe.Options{Simulate: "gpu=1,npu=1"}), make(wedged)
		p.ReadFirstVendorFrom(stuck)
		r := p.Probe(t.Context())
		standin.Expect(t, r, standin.Index, "npu:0")
		standin.ExpectNote(t, r, "nvidia: no answer within 1m0s")

		start := time.Now()
		standin.Equal(t, p.Probe(t.Context()), r)
		standin.Equal(t, time.Since(start), driver.Grace) // on the bubble's clock

		close(stuck)
		r = p.Probe(t.Context())
		standin.Expect(t, r, standin.Index, "gpu:0 npu:0")
		standin.Equal(t, r.Notes, nil)
	})
}

func BenchmarkProbe(b *testing.B) {
	for name, spec := range map[string]string{"real": "", "simulated": "gpu=8"} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				p, err := probe.New(probe.Options{Simulate: spec})
				standin.Must(b, err)
				p.Probe(b.Context())
				standin.Must(b, p.Close())
			}
		})
	}
}
