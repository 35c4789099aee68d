// Package ascend reads Huawei's Ascend NPUs.
package ascend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

// Vendor is what package probe needs to know.
var Vendor = &driver.Vendor{
	ID:      device.Ascend,
	Kind:    device.NPU,
	PCI:     driver.PCIClass{Vendor: "0x19e5", Class: "0x12"},
	Visible: visibleChips,
	Open:    func(h *driver.Host) driver.Source { return &source{Host: h} },
}

// source reads npu-smi. A chip has four numbers: its card, its place on the card,
// the logical id that masks use, and the physical id that rank tables use.
type source struct {
	*driver.Host
	ids   map[chipKey]chipIDs // kept for as long as the same chips are listed
	chips []chipKey
	pods  podPlaces
	last  driver.TableShape
}

func (*source) ReadsText() bool { return true }

type chipKey struct{ card, chip int }

func (k chipKey) compare(o chipKey) int { return cmp.Or(k.card-o.card, k.chip-o.chip) }

// listedChip is a row of "npu-smi info".
type listedChip struct {
	driver.Reading
	key chipKey
	// device is the column of that name, which inference cards have.
	device *int
}

func keysOf(chips []listedChip) (keys []chipKey) {
	for _, c := range chips {
		keys = append(keys, c.key)
	}
	return keys
}

func (s *source) Read(ctx context.Context) ([]driver.Reading, error) {
	smi, err := s.FindTool("npu-smi", "/usr/local/bin", "/usr/local/sbin", "/usr/local/Ascend/driver/tools")
	if err != nil {
		return nil, err
	}
	defer lockTool(ctx, smi)()
	out, runErr := smi.Run(ctx, "info")
	chips, err := parseInfo(out)
	if err == nil {
		err = s.last.Check(out, "Health", oneWordLabels)
	}
	if err := smi.Verdict(out, runErr, err); err != nil {
		return nil, err
	}
	if keys := keysOf(chips); !slices.Equal(keys, s.chips) {
		ids := numberChips(ctx, smi, keys)
		if ctx.Err() != nil {
			return nil, fmt.Errorf("%s: %w", smi.Name(), context.Cause(ctx))
		}
		s.ids, s.chips, s.pods = ids, keys, podPlaces{}
	}
	s.pods.fill(ctx, smi, chips)

	all, err := identify(chips, s.ids, driver.Numbered(s.List("/dev"), "davinci"), parseHCCN(s.Text("/etc/hccn.conf")))
	if err != nil {
		return nil, smi.UnknownOutput(err)
	}
	return all, nil
}

// lockTool keeps this machine's probes from running two npu-smi at once, which
// makes them fail. The program's own file is the lock, as every user can open it.
// With half of the time gone, trying anyway is better than giving up.
func lockTool(ctx context.Context, smi driver.Tool) (release func()) {
	ctx, cancel := halfOfTheTime(ctx)
	defer cancel()
	lock := flock.New(string(smi), flock.SetFlag(os.O_RDONLY))
	_, _ = lock.TryLockContext(ctx, 20*time.Millisecond)
	return func() { _ = lock.Close() }
}

var oneWordLabels = strings.NewReplacer(
	"NPU ID", "NPU", "NPU Util(%)", "AICore(%)", "DDR-Usage", "Memory-Usage",
	"Process id in container", "Inner-PID", "Process id", "PID", "Process name", "Command", "Process memory", "Memory",
	"Slot ID", "Slot", "Chip ID", "Chip", "Chip Logic ID", "Logic", "Chip Phy-ID", "Phy-ID", "Chip Name", "Name",
)

func chipKeyOf(row map[string]string) (chipKey, bool) {
	card, hasCard := driver.Number(row["NPU"])
	chip, hasChip := driver.Number(cmp.Or(row["Chip"], "0"))
	return chipKey{card, chip}, hasCard && hasChip
}

func parseInfo(text string) ([]listedChip, error) {
	rows, err := driver.ReadTable(text, "Health", oneWordLabels)
	if err != nil {
		return nil, err
	}
	chips := make([]listedChip, len(rows))
	for i, row := range rows {
		c, ok := &chips[i], false
		if c.key, ok = chipKeyOf(row); !ok {
			return nil, fmt.Errorf("%q and %q are not a card and a chip", row["NPU"], row["Chip"])
		}
		c.Name, c.PCIAddress, c.Partition = row["Name"], driver.PCIAddress(row["Bus-Id"]), strconv.Itoa(c.key.chip)
		c.PhysicalID, c.device = driver.Figure[int](row["Phy-ID"]), driver.Figure[int](row["Device"])
		c.LoadPercent = driver.Figure[int](row["AICore(%)"])
		c.SetUsage(row["Memory-Usage(MB)"])
		c.SetUsage(row["HBM-Usage(MB)"]) // where there is any, it is the device's memory
		switch health := row["Health"]; strings.ToUpper(health) {
		case "OK":
		case "WARNING":
			c.Warn("npu-smi reports its health as " + health)
		case "ALARM":
			// Working 310B boards, such as the Orange Pi AIpro, show it all the time.
			if strings.HasPrefix(c.Name, "310B") {
				c.Warn("npu-smi reports its health as " + health)
			} else {
				c.Fail("npu-smi reports its health as " + health)
			}
		case "CRITICAL", "UNKNOWN":
			c.Fail("npu-smi reports its health as " + health)
		default:
			return nil, fmt.Errorf("%q is not a known health", health)
		}
	}
	addProcesses(chips, text)
	return chips, nil
}

// addProcesses reads the table of processes, if this version draws one.
func addProcesses(chips []listedChip, text string) {
	t, found := driver.FindTable(text, "PID", oneWordLabels)
	if !found {
		return
	}
	t.Body = slices.DeleteFunc(t.Body, func(row []string) bool { return len(row) != len(t.Header[0]) })
	rows, _ := t.Entries()
	for _, row := range rows {
		key, hasKey := chipKeyOf(row)
		pid, hasPID := driver.Number(row["PID"])
		if i := slices.IndexFunc(chips, func(c listedChip) bool { return c.key == key }); hasKey && hasPID && i >= 0 {
			chips[i].PIDs = append(chips[i].PIDs, pid)
		}
	}
}

// parseHCCN returns each chip's own IP address by physical id.
func parseHCCN(text string) map[int]string {
	addresses := map[int]string{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(line, "=")
		digits, isAddress := strings.CutPrefix(strings.TrimSpace(name), "address_")
		id, hasID := driver.Number(digits)
		if ip, err := netip.ParseAddr(strings.TrimSpace(value)); isAddress && hasID && err == nil && ip.Zone() == "" {
			addresses[id] = ip.String()
		}
	}
	return addresses
}

func visibleChips(all []driver.Reading, env driver.LookupEnv) ([]driver.Reading, error) {
	visible, err := driver.IndexMask(device.Ascend)(all, env)
	if !slices.IsSortedFunc(visible, driver.ByIndex) {
		return nil, errors.New("ASCEND_RT_VISIBLE_DEVICES hides every device unless it ascends: sort it")
	}
	return visible, err
}
