//go:build system && linux && cgo

package directml_test

import (
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/probe"
	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/standin"
)

func TestSystemDXCore(t *testing.T) {
	library := standin.DXCore(t)

	t.Run("readings", func(t *testing.T) {
		settings := []string{"adapters 5", "0 software", "2 graphics", "3 integrated", "4 unsupported"}
		m, hardware := library.Host(t, settings...)
		p := m.Prober(probe.Options{})
		r := p.Probe(t.Context())
		standin.Expect(t, r, standin.Index, "directml:0 directml:1 directml:2")
		standin.Expect(t, r, standin.Name, "Stand-in adapter 1 Stand-in adapter 3 DirectML adapter")
		standin.Expect(t, r, standin.Total, "8192 12288 0")
		standin.Expect(t, r, func(d device.Device) any { return d.LUID }, "0x000000010000a001 0x000000010000a003 0x000000010000a004")
		standin.Equal(t, r.DirectMLAvailable, true)

		hardware.Set(t, append(settings, "3 lost")...)
		r = p.Probe(t.Context())
		standin.Expect(t, r, standin.Health, "free failed free")
		standin.Equal(t, r.Notes, nil)

		hardware.Set(t, "crash")
		r = p.Probe(t.Context())
		standin.Expect(t, r, standin.Health, "free failed free")
		standin.ExpectNote(t, r, "DXCore crashed")
	})

	t.Run("a call that never returns", func(t *testing.T) {
		m, _ := library.Host(t, "hang")
		p := m.Prober(probe.Options{Timeout: 300 * time.Millisecond})
		standin.Eventually(t, "the hang is reported", func() bool { return standin.HasNote(p.Probe(t.Context()), "DXCore: no answer within 300ms") })
	})
}
