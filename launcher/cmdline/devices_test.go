//go:build unix

package cmdline

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/probe"
	"github.com/rankcoord/rankcoord/probe/device"
)

// fit tries a command line on a machine of 6 cores and the given number of GPUs, of which GPU 1 is busy and GPU 5 has failed.
func fit(t *testing.T, line, deviceFlag string, gpus int, prefer ...device.Kind) (Fit, error) {
	t.Helper()
	l, err := resolve(line + " t.py")
	if err != nil {
		t.Fatal(err)
	}
	opts := probe.Options{AllowBusy: l.Job.AllowBusy, Prefer: prefer, Simulate: fmt.Sprintf("gpu=%d,conditions=busy", max(gpus, 1))}
	if opts.Device, err = l.ChooseDevices(deviceFlag); err != nil {
		return Fit{}, err
	}
	prober, err := probe.New(opts)
	if err != nil {
		t.Fatal(err)
	}
	defer prober.Close()
	report := prober.Probe(t.Context())
	if gpus == 0 {
		report = probe.Report{Warning: "no accelerator"}
	}
	report.Cores = 6
	return l.Fit(report, opts)
}

func TestFit(t *testing.T) {
	workplace(t)
	if err := os.WriteFile("busy", []byte("1 busy\n5 failed Xid 79\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		line, device string
		gpus         int
		prefer       []device.Kind
		want         string
	}{
		{line: "--nproc 2", want: "{2 0 true}"},
		{line: "--nproc auto", want: "{6 0 true}"},
		{line: "--nproc cpu", gpus: 4, want: "{6 0 false}"},
		{line: "--nproc 9", gpus: 4, prefer: []device.Kind{device.CPU}, want: "{9 0 false}"},
		{line: "--nproc 3", gpus: 4, want: "{3 0 false}"},
		{line: "--nproc auto --allow-busy", gpus: 4, want: "{0 0 false}"},
		{line: "--nproc auto --nnodes 2", gpus: 4, want: "{0 0 false}"},
		{line: "--nproc auto", gpus: 4, want: "occupied: gpu:1"},
		{line: "--nproc 1", device: "gpu:1,2", gpus: 4, want: "{1 0 false}"},
		{line: "--nproc auto --allow-busy", gpus: 6, want: "gpu:5 has failed (Xid 79), so this node has 5 of the 6"},
		{line: "--nproc auto --nnodes 2", gpus: 6, want: "{0 0 false}"},
		{line: "--nproc 5 --allow-busy", gpus: 6, want: "{5 0 false}"},
		{line: "--nproc 5", gpus: 6, want: "--allow-busy"},
		{line: "--nproc 1", device: "gpu:5", gpus: 6, want: "asked for; see `coordctl probe`"},
		{line: "--nproc auto", device: "gpu:2,3,4", gpus: 4, want: "gpu:2,3,4 was asked for"},
		{line: "--nproc 2 --devices-per-proc 3 --nnodes 2", gpus: 4, want: "6 asked for, and it has only 4"},
		{line: "--nproc 6 --allow-busy", gpus: 4, want: "{6 4 false}"},
		{line: "--nproc 6", gpus: 4, want: "--allow-busy, or run on the rest with --nproc-per-node 3"},
		{line: "--nproc 1 --devices-per-proc 5", gpus: 4, want: "lower --devices-per-proc"},
		{line: "--nproc 9", device: "none", gpus: 4, want: "{9 0 false}"},
		{line: "--nproc auto", device: "none", gpus: 4, want: "give --nproc-per-node a number"},
		{line: "--nproc gpu", want: "no accelerator is visible"},
		{line: "--nproc gpu", device: "npu", want: "counts other devices"},
		{line: "--nproc 2 --framework mindspore", gpus: 4, want: "MS_SCHED"},
		{line: "--nproc 3 --parallel tp=2", want: "change the layout"},
	} {
		result, err := fit(t, test.line, test.device, test.gpus, test.prefer...)
		got := fmt.Sprint(result)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
