// Package cambricon reads Cambricon's MLUs.
package cambricon

import (
	"context"
	"fmt"
	"strings"

	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

// Vendor is what package probe needs to know.
var Vendor = &driver.Vendor{
	ID:      device.Cambricon,
	Kind:    device.MLU,
	PCI:     driver.PCIClass{Vendor: "0xcabc"},
	Visible: driver.IndexMask(device.Cambricon),
	Open:    func(h *driver.Host) driver.Source { return &source{Host: h} },
}

// source reads the table of plain cnmon. Its JSON mode writes a file instead
// of printing.
type source struct {
	*driver.Host
	last driver.TableShape
}

func (*source) ReadsText() bool { return true }

func (s *source) Read(ctx context.Context) ([]driver.Reading, error) {
	cnmon, err := s.FindTool("cnmon")
	if err != nil {
		return nil, err
	}
	out, runErr := cnmon.Run(ctx)
	all, err := parseTable(out)
	if err == nil {
		err = s.last.Check(out, "Memory-Usage", strings.NewReplacer())
	}
	if err := cnmon.Verdict(out, runErr, err); err != nil {
		return nil, err
	}
	return all, nil
}

func parseTable(text string) ([]driver.Reading, error) {
	rows, err := driver.ReadTable(text, "Memory-Usage", strings.NewReplacer())
	if err != nil {
		return nil, err
	}
	all := make([]driver.Reading, len(rows))
	for i, row := range rows {
		r, ok := &all[i], false
		if r.Index, ok = driver.Number(row["Card"]); !ok {
			return nil, fmt.Errorf("%q is not a card's number", row["Card"])
		}
		r.Name, r.PCIAddress, r.LoadPercent = row["Name"], driver.PCIAddress(row["Bus-Id"]), driver.Figure[int](row["Util"])
		r.SetUsage(row["Memory-Usage"])
		// An idle MLU uses no memory at all.
		if strings.HasPrefix(row["Compute-Mode"], "Exclusive") && r.MemoryUsedMiB != nil && *r.MemoryUsedMiB > 0 {
			r.Occupy(driver.HeldExclusive)
		}
	}
	return driver.InOrder(all)
}
