package agent

import (
	"context"
	"slices"
	"testing"

	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe"
	"github.com/rankcoord/rankcoord/probe/device"
)

// faltering is a prober whose next few readings are old ones.
type faltering struct {
	Prober
	failures int
}

func (p *faltering) Probe(ctx context.Context) probe.Report {
	report := p.Prober.Probe(ctx)
	report.Backends[0].Failing = p.failures > 0
	p.failures--
	return report
}

func TestADeviceIsLetGoOnlyOnceItHasBeenReadAnew(t *testing.T) {
	n, _ := start(t, "", "boot")
	prober := &faltering{Prober: n.cfg.Prober}
	n.cfg.Prober = prober
	r := newReporter(n, model.Offer{Name: "a"})
	onGPU := &model.Share{Outline: model.Outline{Kind: device.GPU}, Seat: model.Seat{Devices: []int{0}}}
	onCPU := &model.Share{Outline: model.Outline{Kind: device.CPU}}
	for failures, want := range [][]*model.Share{{onGPU, onCPU}, {onGPU, onCPU}, {onCPU}} {
		prober.failures = failures
		d := r.probeFor(t.Context(), requests{called: true, released: []*model.Share{onGPU, onCPU}})
		if !d.called || !slices.Equal(d.released, want) {
			t.Errorf("after %d failed readings it does %+v", failures, d)
		}
	}
}
