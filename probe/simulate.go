package probe

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

const (
	maxDevices         = 1024
	simulatedMemoryMiB = 80 << 10
	conditionsPoll     = 100 * time.Millisecond
)

// simulation is a parsed [Options.Simulate].
type simulation struct {
	node       string
	counts     map[*driver.Vendor]int
	nvlink     string
	conditions string
}

// parseSimulation returns nil if spec is empty.
func parseSimulation(spec, node string) (*simulation, error) {
	if spec == "" {
		return nil, nil
	}
	sim := &simulation{node: node, counts: map[*driver.Vendor]int{}}
	var vendorName string
	settings := map[string]*string{"vendor": &vendorName, "nvlink": &sim.nvlink, "conditions": &sim.conditions}
	counts := map[device.Kind]int{}
	for part := range strings.SplitSeq(spec, ",") {
		key, value, _ := strings.Cut(strings.TrimSpace(part), "=")
		if value == "" {
			return nil, fmt.Errorf("%q has no value: write it as in gpu=8 or gpu=8,vendor=amd", part)
		}
		if setting, ok := settings[strings.ToLower(key)]; ok {
			if *setting != "" {
				return nil, fmt.Errorf("%q is given twice", key)
			}
			*setting = value
			continue
		}
		kind, err := device.ParseKind(key)
		if err != nil || kind == device.CPU {
			return nil, fmt.Errorf("%q is not a kind of accelerator, vendor, nvlink or conditions", key)
		}
		if counts[kind] != 0 {
			return nil, fmt.Errorf("%q is given twice", key)
		}
		count, _ := driver.Number(value)
		if count < 1 || count > maxDevices {
			return nil, fmt.Errorf("the count %q is not a whole number from 1 to %d", value, maxDevices)
		}
		counts[kind] = count
		if strings.EqualFold(key, "rocm") {
			vendorName = cmp.Or(vendorName, string(device.AMD))
		}
	}
	if len(counts) == 0 {
		return nil, errors.New("it names no devices: add a kind and a count, as in gpu=8")
	}
	return sim, sim.assign(counts, vendorName)
}

// assign gives each kind's devices to the named vendor, else to the kind's first.
func (s *simulation) assign(counts map[device.Kind]int, vendorName string) error {
	candidates := vendorsBy(device.DefaultPreference())
	if vendorName != "" {
		i := slices.IndexFunc(candidates, func(v *driver.Vendor) bool { return strings.EqualFold(v.Name(), vendorName) })
		if i < 0 {
			return fmt.Errorf("unknown vendor %q: use one of %v", vendorName, device.Vendors())
		}
		if v := candidates[i]; counts[v.Kind] == 0 {
			return fmt.Errorf("vendor %q makes devices of kind %s: add %[2]s=COUNT", vendorName, v.Kind)
		}
		candidates = slices.Insert(candidates, 0, candidates[i])
	}
	linked := false
	for _, v := range candidates {
		if count := counts[v.Kind]; count > 0 {
			s.counts[v], counts[v.Kind] = count, 0
			linked = linked || v.ID == device.NVIDIA
		}
	}
	if s.nvlink != "" && !linked {
		return errors.New("only NVIDIA GPUs have an nvlink domain")
	}
	return nil
}

// watch calls changed whenever the conditions file's content does.
func (s *simulation) watch(h *driver.Host, changed func()) {
	last, _ := os.ReadFile(s.conditions)
	h.Tasks.Go(func() {
		ticker := time.NewTicker(conditionsPoll)
		defer ticker.Stop()
		for {
			select {
			case <-h.Life.Done():
				return
			case <-ticker.C:
			}
			if now, _ := os.ReadFile(s.conditions); !bytes.Equal(now, last) {
				last = now
				changed()
			}
		}
	})
}

func (s *simulation) source(v *driver.Vendor) driver.Source {
	return &simulated{simulation: s, vendor: v, seed: sha256.Sum256([]byte(s.node + "\x00" + v.Name()))}
}

// simulated makes up one vendor's devices.
type simulated struct {
	*simulation
	vendor *driver.Vendor
	seed   [sha256.Size]byte
}

func (s *simulated) Read(context.Context) ([]driver.Reading, error) {
	all := make([]driver.Reading, s.counts[s.vendor])
	for i := range all {
		all[i].Device = device.Device{Info: s.info(i), MemoryUsedMiB: new(int64(0)), LoadPercent: new(0)}
	}
	if s.conditions == "" {
		return all, nil
	}
	text, err := os.ReadFile(s.conditions)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return applyConditions(all, string(text))
}

func (s *simulated) info(index int) device.Info {
	kind, b := strings.ToUpper(string(s.vendor.Kind)), s.seed[:]
	d := device.Info{
		Index:          index,
		UUID:           fmt.Sprintf("%s-%x-%x-%x-%x-%x%04x", kind, b[:4], b[4:6], b[6:8], b[8:10], b[10:14], index),
		Name:           "Simulated " + kind,
		MemoryTotalMiB: simulatedMemoryMiB,
		Simulated:      true,
	}
	switch s.vendor.ID {
	case device.NVIDIA:
		d.ComputeCapability, d.TF32, d.NVLinkDomain = "9.0", true, s.nvlink
	case device.Ascend:
		// The ranges reserved for documentation are small: two nodes may collide.
		networks := [...]string{"192.0.2", "198.51.100", "203.0.113"}
		n := int(binary.BigEndian.Uint16(b[14:]))*s.counts[s.vendor] + index
		d.PhysicalID, d.IP = &index, fmt.Sprintf("%s.%d", networks[n/254%len(networks)], n%254+1)
	}
	return d
}

// applyConditions reads lines of the form "INDEX free|degraded|busy|failed|gone [REASON]".
func applyConditions(all []driver.Reading, text string) ([]driver.Reading, error) {
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		if len(words) == 0 || strings.HasPrefix(words[0], "#") {
			continue
		}
		index, ok := driver.Number(words[0])
		if !ok || len(words) < 2 || !slices.Contains([]string{"free", "degraded", "busy", "failed", "gone"}, words[1]) {
			return nil, fmt.Errorf("cannot read the condition %q: write INDEX free, degraded, busy, failed or gone, then any reason", strings.TrimSpace(line))
		}
		i := slices.IndexFunc(all, driver.HasIndex(index))
		if i < 0 {
			continue // another kind may have this index
		}
		switch reason := driver.Printable(strings.Join(words[2:], " ")); words[1] {
		case "degraded":
			all[i].Warn(cmp.Or(reason, "simulated warning"))
		case "busy":
			all[i].LoadPercent = new(100)
			if reason != "" {
				all[i].Occupy(reason)
			}
		case "failed":
			all[i].Fail(cmp.Or(reason, "simulated fault"))
		case "gone":
			all = slices.Delete(all, i, i+1)
		}
	}
	return all, nil
}
