// Package kunlunxin reads Kunlunxin's XPUs.
package kunlunxin

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

// Vendor is what package probe needs to know.
var Vendor = &driver.Vendor{
	ID:      device.Kunlunxin,
	Kind:    device.XPU,
	PCI:     driver.PCIClass{Vendor: "0x1d22"},
	Visible: driver.IndexMask(device.Kunlunxin),
	Open:    func(h *driver.Host) driver.Source { return &source{Host: h} },
}

// source reads xpu-smi, or xpu_smi on older drivers.
type source struct {
	*driver.Host
	// intel is a program found to be Intel's tool of the same name.
	intel driver.Tool
}

func (*source) ReadsText() bool { return true }

func (s *source) Read(ctx context.Context) ([]driver.Reading, error) {
	for _, name := range []string{"xpu-smi", "xpu_smi"} {
		smi, err := s.FindTool(name, "/usr/local/bin", "/usr/local/xpu/bin")
		if err != nil && driver.NoPermission.MatchString(err.Error()) {
			return nil, err
		}
		if err != nil || smi == s.intel {
			continue
		}
		if all, err := s.ask(ctx, smi); smi != s.intel {
			return all, err
		}
	}
	if s.intel != "" {
		return nil, driver.Absent("the xpu-smi on PATH is Intel's")
	}
	return nil, driver.Absent("xpu-smi is not on PATH")
}

// ask prefers the output meant for programs to the table meant for people.
func (s *source) ask(ctx context.Context, smi driver.Tool) ([]driver.Reading, error) {
	var firstErr error
	for _, way := range []struct {
		args  []string
		parse func(string) ([]driver.Reading, error)
	}{{[]string{"-m"}, parseMachine}, {nil, parseTable}} {
		out, err := smi.Run(ctx, way.args...)
		if strings.Contains(out, "Intel XPU") || strings.Contains(out, "Intel(R)") {
			s.intel = smi
			return nil, nil
		}
		all, parseErr := way.parse(out)
		if err = smi.Verdict(out, err, parseErr); err == nil {
			// Only newer drivers have -q, and they alone tell UUIDs and faults.
			details, _ := smi.Run(ctx, "-q")
			addDetails(all, details)
			return all, nil
		}
		if firstErr == nil {
			firstErr = err
		}
	}
	return nil, firstErr
}

var xpuField = regexp.MustCompile(`"[^"]*"|\S+`)

// parseMachine reads "xpu-smi -m": a line for each device, and no header.
func parseMachine(text string) ([]driver.Reading, error) {
	const address, id, used, total, load, model = 0, 2, 17, 18, 19, 21
	var all []driver.Reading
	for line := range strings.Lines(text) {
		f := xpuField.FindAllString(line, -1)
		if len(f) == 0 {
			continue
		}
		if len(f) <= model || driver.PCIAddress(f[address]) == "" || driver.Figure[int](f[id]) == nil {
			return nil, fmt.Errorf("the line %q does not describe a device", strings.TrimSpace(line))
		}
		var r driver.Reading
		r.Index, _ = driver.Number(f[id])
		r.Name, r.PCIAddress, r.LoadPercent = strings.Trim(f[model], `"`), driver.PCIAddress(f[address]), driver.Figure[int](f[load])
		r.SetMemory(f[used], f[total])
		all = append(all, r)
	}
	return driver.InOrder(all)
}

// oneWordLabels gives the older table's columns the names of the newer one's.
var oneWordLabels = strings.NewReplacer(
	"DevID", "XPU", "Model", "Name", "PCI Addr", "Bus-Id", "UseRate", "XPU-Util", " Memory ", " Memory-Usage ",
	"Volatile Uncorr. ECC", "ECC", " M.", "-Mode",
)

func parseTable(text string) ([]driver.Reading, error) {
	rows, err := driver.ReadTable(text, "XPU-Util", oneWordLabels)
	if err != nil {
		return nil, err
	}
	all := make([]driver.Reading, len(rows))
	for i, row := range rows {
		r, ok := &all[i], false
		if r.Index, ok = driver.Number(row["XPU"]); !ok {
			return nil, fmt.Errorf("%q is not a device's id", row["XPU"])
		}
		r.Name, r.PCIAddress, r.LoadPercent = row["Name"], driver.PCIAddress(row["Bus-Id"]), driver.Figure[int](row["XPU-Util"])
		r.SetUsage(row["Memory-Usage"])
		if n, _ := driver.Number(row["ECC"]); n > 0 {
			r.BadECC = true
		}
	}
	return driver.InOrder(all)
}

// addDetails takes in "xpu-smi -q". That has no index, and its minor number
// is not one, so devices are matched by PCI address.
func addDetails(all []driver.Reading, text string) {
	r, section := new(driver.Reading), ""
	for line := range strings.Lines(text) {
		if address := driver.PCIAddress(line); strings.HasPrefix(line, "XPU ") && address != "" {
			r = new(driver.Reading)
			if i := slices.IndexFunc(all, func(r driver.Reading) bool { return r.PCIAddress == address }); i >= 0 {
				r = &all[i]
			}
			continue
		}
		name, value, hasValue := strings.Cut(line, ":")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		switch count, _ := driver.Number(value); {
		case !hasValue:
			section = name
		case name == "XPU UUID":
			r.UUID = driver.ValidUUID(value)
		case section == "Volatile" && strings.HasSuffix(name, "Uncorrectable") && count > 0:
			r.BadECC = true
		case name == "Remapping failure occurred" && strings.EqualFold(value, "yes"):
			r.Fail(driver.RemapFailed)
		}
	}
}
