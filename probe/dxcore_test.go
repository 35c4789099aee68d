//go:build system && linux && cgo

package probe

import (
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/standin"
)

func TestSystemDXCore(t *testing.T) {
	library := standin.DXCore(t)

	t.Run("readings", func(t *testing.T) {
		settings := []string{"adapters 5", "0 software", "2 graphics", "3 integrated", "4 unsupported"}
		m, hardware := withLibrary(t, library, settings...)
		p := m.prober(Options{})
		r := p.Probe(t.Context())
		expect(t, r, index, "directml:0 directml:1 directml:2")
		expect(t, r, name, "Stand-in adapter 1 Stand-in adapter 3 DirectML adapter")
		expect(t, r, total, "8192 12288 0")
		expect(t, r, func(d device.Device) any { return d.LUID }, "0x000000010000a001 0x000000010000a003 0x000000010000a004")
		equal(t, r.DirectMLAvailable, true)

		hardware.Set(t, append(settings, "3 lost")...)
		r = p.Probe(t.Context())
		expect(t, r, health, "free failed free")
		equal(t, r.Notes, nil)

		hardware.Set(t, "crash")
		r = p.Probe(t.Context())
		expect(t, r, health, "free failed free")
		expectNote(t, r, "DXCore crashed")
	})

	t.Run("a call that never returns", func(t *testing.T) {
		m, _ := withLibrary(t, library, "hang")
		p := m.prober(Options{Timeout: 300 * time.Millisecond})
		eventually(t, "the hang is reported", func() bool { return hasNote(p.Probe(t.Context()), "DXCore: no answer within 300ms") })
	})
}
