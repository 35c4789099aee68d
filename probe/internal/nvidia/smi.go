package nvidia

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

// smiSource reads NVIDIA's devices with no library. It cannot see Xids.
type smiSource struct {
	host *driver.Host
	// unknown are the optional fields that this driver has refused.
	unknown []string
}

var (
	smiFields         = []string{"index", "uuid", "name", "pci.bus_id", "memory.total", "memory.used", "utilization.gpu", "compute_mode"}
	smiOptionalFields = []string{
		"compute_cap", "mig.mode.current", "ecc.errors.uncorrected.volatile.total", "remapped_rows.failure", "remapped_rows.pending",
		"fabric.clusterUuid", "fabric.cliqueId", "fabric.state", "fabric.status", "fabric.health.summary",
		"gpu_recovery_action", "clocks_throttle_reasons.hw_slowdown", "pcie.link.width.current", "pcie.link.width.max",
	}
)

const smiLostPrefix = "Unable to determine the device handle"

func (s *smiSource) read(ctx context.Context) ([]driver.Reading, error) {
	smi, err := s.host.FindTool("nvidia-smi", "/usr/lib/wsl/lib")
	if err != nil {
		return nil, err
	}
	out, runErr := s.query(ctx, smi)
	if strings.TrimSpace(out) == "No devices were found" {
		return nil, nil
	}
	// A lost GPU makes the tool fail, with or without listing the others.
	var lost []string
	for line := range strings.Lines(out) {
		if address := driver.PCIAddress(line); strings.HasPrefix(line, smiLostPrefix) && address != "" {
			s.host.Fault(device.Info{Kind: device.GPU, Vendor: device.NVIDIA, Index: -1, PCIAddress: address}, gpuLost)
			lost = append(lost, address)
		}
	}
	gpus, err := parseSMIQuery(out)
	if err := smi.Verdict(out, runErr, err); err != nil {
		return nil, err
	}

	if slices.ContainsFunc(gpus, smiGPU.mayBeHeld) {
		// Not every system tells, and an unknown figure makes nothing busy.
		apps, err := smi.Run(ctx, "--query-compute-apps=gpu_uuid,pid,process_name", "--format=csv")
		addProcesses(s.host, gpus, apps, err == nil)
	}
	var listing string
	if slices.ContainsFunc(gpus, func(g smiGPU) bool { return g.sliced }) {
		listing, runErr = smi.Run(ctx, "-L")
	}
	all, err := expandSlices(gpus, listing)
	if err := smi.Verdict(listing, runErr, err); err != nil {
		return nil, err
	}
	for _, g := range gpus {
		if g.Unsliced = g.sliced; g.sliced {
			all = append(all, g.Reading) // so that one with no slice is not taken for missing
		}
	}
	for _, address := range lost {
		all = withLost(all, address, "")
	}
	spreadReboot(all, slices.ContainsFunc(gpus, func(g smiGPU) bool { return g.reboot }))
	return all, nil
}

// query drops the fields that an older driver refuses, one complaint at a time.
func (s *smiSource) query(ctx context.Context, smi driver.Tool) (string, error) {
	for {
		optional := slices.DeleteFunc(slices.Clone(smiOptionalFields), func(f string) bool { return slices.Contains(s.unknown, f) })
		out, err := smi.Run(ctx, "--query-gpu="+strings.Join(slices.Concat(smiFields, optional), ","), "--format=csv")
		refused := slices.IndexFunc(optional, func(f string) bool { return strings.Contains(out, `"`+f+`" is not a valid field`) })
		if refused < 0 {
			return out, err
		}
		s.unknown = append(s.unknown, optional[refused])
	}
}

// smiGPU is a whole GPU, before any slices have taken its place.
type smiGPU struct {
	driver.Reading
	exclusive, sliced, reboot bool
}

// mayBeHeld reports whether it is worth another run to learn who is on the GPU.
func (g smiGPU) mayBeHeld() bool {
	return g.exclusive || driver.Judge(g.Reading, false).Health == device.Busy
}

// parseSMICSV returns each row's values by column name, without the unit.
func parseSMICSV(text string) ([]map[string]string, error) {
	var header []string
	var rows []map[string]string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		values := strings.Split(line, ",")
		if line == "" || len(values) == 1 && (line[0] < '0' || line[0] > '9') || strings.HasPrefix(line, smiLostPrefix) {
			continue // a message, and no part of the table
		}
		if header == nil {
			header = values
			continue
		}
		if len(values) != len(header) {
			return nil, fmt.Errorf("the line %q does not fit the header", line)
		}
		row := map[string]string{}
		for i, column := range header {
			name, _, _ := strings.Cut(strings.TrimSpace(column), " ")
			row[name] = strings.TrimSpace(values[i])
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func parseSMIQuery(text string) ([]smiGPU, error) {
	rows, err := parseSMICSV(text)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, errors.New("no GPU is listed")
	}
	var gpus []smiGPU
	for position, row := range rows {
		if _, ok := row["memory.total"]; !ok {
			return nil, errors.New("there is no memory.total column")
		}
		g := smiGPU{exclusive: strings.HasPrefix(row["compute_mode"], "Exclusive"), sliced: row["mig.mode.current"] == "Enabled"}
		g.Index = *cmp.Or(driver.Figure[int](row["index"]), &position)
		if position > 0 && g.Index <= gpus[position-1].Index {
			return nil, fmt.Errorf("GPU %d is out of order", g.Index)
		}
		g.UUID, g.Name, g.PCIAddress = driver.ValidUUID(row["uuid"]), cmp.Or(row["name"], "NVIDIA GPU"), driver.PCIAddress(row["pci.bus_id"])
		g.SetMemory(row["memory.used"], row["memory.total"])
		g.LoadPercent = driver.Figure[int](row["utilization.gpu"])
		g.NVLinkDomain = nvlinkDomain(driver.ValidUUID(row["fabric.clusterUuid"]), row["fabric.cliqueId"])
		var major, minor int
		if _, err := fmt.Sscanf(row["compute_cap"], "%d.%d", &major, &minor); err == nil {
			setCapability(&g.Reading, major, minor)
		}
		g.setHealth(row)
		gpus = append(gpus, g)
	}
	return gpus, nil
}

var (
	listedGPU   = regexp.MustCompile(`^GPU (\d+):`)
	listedSlice = regexp.MustCompile(`^\s+MIG (\S*?(\d+)gb\S*)\s+Device\s+\d+: \(UUID: (MIG-[[:alnum:]/-]+)\)`)
)

// expandSlices replaces each GPU that has MIG on with the slices that
// "nvidia-smi -L" lists under it. A slice's memory is its profile's, roughly.
func expandSlices(gpus []smiGPU, listing string) ([]driver.Reading, error) {
	under := map[int][]string{}
	current := -1
	for line := range strings.Lines(listing) {
		if match := listedGPU.FindStringSubmatch(line); match != nil {
			current, _ = driver.Number(match[1])
			under[current] = []string{}
		} else if strings.HasPrefix(line, " ") && strings.TrimSpace(line) != "" {
			under[current] = append(under[current], line)
		}
	}
	var all []driver.Reading
	for _, g := range gpus {
		if !g.sliced {
			all = append(all, g.Reading)
			continue
		}
		lines, ok := under[g.Index]
		if !ok {
			return nil, fmt.Errorf("-L does not list GPU %d", g.Index)
		}
		for _, line := range lines {
			match := listedSlice.FindStringSubmatch(line)
			if match == nil {
				return nil, fmt.Errorf("the line %q is not a MIG device", strings.TrimSpace(line))
			}
			slice := sliceOf(g.Reading, match[3], g.Name+" MIG "+match[1])
			gib, _ := driver.Number(match[2])
			slice.MemoryTotalMiB = int64(gib) << 10
			all = append(all, slice)
		}
	}
	return all, nil
}
