// Package nvidia reads NVIDIA's GPUs and their MIG slices, and applies CUDA's mask.
package nvidia

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

// Vendor is what package probe needs to know.
var Vendor = &driver.Vendor{
	ID:      device.NVIDIA,
	Kind:    device.GPU,
	PCI:     driver.PCIClass{Vendor: "0x10de", Class: "0x03"},
	Visible: cudaVisible,
	Library: nvmlLibrary,
	Open: func(h *driver.Host) driver.Source {
		return &source{host: h, nvml: driver.LibrarySource{Host: h, Library: nvmlLibrary}, smi: smiSource{host: h}}
	},
}

// source asks NVML, else nvidia-smi. Both list whole GPUs and MIG slices.
type source struct {
	host    *driver.Host
	nvml    driver.LibrarySource
	smi     smiSource
	nvmlErr error // why nvidia-smi last took over
	viaSMI  bool  // the last reading was nvidia-smi's
}

func (s *source) ReadsText() bool { return s.viaSMI }

func (s *source) Read(ctx context.Context) ([]driver.Reading, error) {
	all, nvmlErr := s.nvml.Read(ctx)
	s.viaSMI = nvmlErr != nil
	if nvmlErr == nil {
		return s.complete(all), nil
	} else if ctx.Err() != nil {
		return nil, nvmlErr
	}
	all, err := s.smi.read(ctx)
	switch {
	case err == nil:
		if !driver.IsAbsent(nvmlErr) && !driver.SameTrouble(s.nvmlErr, nvmlErr) {
			s.host.Log.Warn("asking nvidia-smi instead of NVML, so Xids go unseen", "error", nvmlErr)
		}
		s.nvmlErr = nvmlErr
		return s.complete(all), nil
	case !driver.IsAbsent(nvmlErr):
		return nil, nvmlErr
	case driver.IsAbsent(err):
		return nil, driver.Absent(fmt.Sprintf("%v and %v", nvmlErr, err))
	}
	return nil, err
}

// complete adds to a reading what only the kernel can tell.
func (s *source) complete(all []driver.Reading) []driver.Reading {
	all = slices.DeleteFunc(withMissing(s.host, all), func(r driver.Reading) bool { return r.Unsliced })
	trusted := s.host.SeesAllProcesses()
	for i := range all {
		all[i].Idle = all[i].Idle && trusted
	}
	return numberSlices(all)
}

// sliceOf starts a MIG slice's reading from its GPU's.
func sliceOf(gpu driver.Reading, uuid, name string) driver.Reading {
	slice := gpu
	slice.Parent = &driver.MIGParent{Index: gpu.Index, UUID: gpu.UUID}
	slice.UUID, slice.Name, slice.MIG = uuid, name, true
	slice.MemoryTotalMiB, slice.MemoryUsedMiB, slice.LoadPercent, slice.PIDs, slice.Idle = 0, nil, nil, nil, false
	if slice.Health == device.Busy {
		slice.Health, slice.Reason = "", ""
	}
	return slice
}

// numberSlices gives MIG slices, which CUDA does not number, the indices that
// the whole GPUs leave free.
func numberSlices(all []driver.Reading) []driver.Reading {
	next := 0
	for i := range all {
		if !all[i].MIG {
			continue
		}
		for slices.ContainsFunc(all, func(r driver.Reading) bool { return !r.MIG && r.Index == next }) {
			next++
		}
		all[i].Index = next
		next++
	}
	slices.SortFunc(all, driver.ByIndex)
	return all
}

// setCapability takes a compute capability. TF32 came with 8.0.
func setCapability(r *driver.Reading, major, minor int) {
	r.ComputeCapability, r.TF32 = fmt.Sprintf("%d.%d", major, minor), major >= 8
}

// nvlinkDomain names the GPUs that NVLink joins across machines, as Kubernetes's
// clique label does. A machine in no such fabric reports a UUID of zeros.
func nvlinkDomain(clusterUUID, clique string) string {
	if strings.Trim(clusterUUID, "0-") == "" {
		return ""
	}
	return strings.ToLower(clusterUUID) + "." + clique
}

// cudaVisible reads CUDA_VISIBLE_DEVICES as PyTorch does. An entry that names a
// GPU with MIG on stands for all of its slices.
func cudaVisible(all []driver.Reading, env driver.LookupEnv) ([]driver.Reading, error) {
	m, ok := driver.FindMask(env, device.MaskVariables(device.NVIDIA)...)
	if !ok {
		return all, nil
	}
	gpuOf := func(r driver.Reading) driver.MIGParent {
		if r.Parent != nil {
			return driver.MIGParent{Index: r.Parent.Index, UUID: r.Parent.UUID}
		}
		return driver.MIGParent{Index: r.Index, UUID: r.UUID}
	}
	return m.Apply(func(entry string) []driver.Reading {
		switch {
		case strings.HasPrefix(entry, "GPU-"):
			named := driver.Filter(all, func(r driver.Reading) bool { return strings.HasPrefix(gpuOf(r).UUID, entry) })
			if slices.ContainsFunc(named, func(r driver.Reading) bool { return gpuOf(r) != gpuOf(named[0]) }) {
				return nil
			}
			return named
		case strings.HasPrefix(entry, "MIG-"):
			named := driver.Filter(all, func(r driver.Reading) bool {
				return r.Parent != nil && (strings.HasPrefix(r.UUID, entry) || entry == "MIG-"+r.Parent.UUID+"/"+r.Parent.Instance)
			})
			if len(named) > 1 {
				return nil
			}
			return named
		}
		// As strtoul does, ignore whatever follows the digits.
		entry = strings.TrimPrefix(entry, "+")
		index, ok := driver.Number(strings.TrimSuffix(entry, strings.TrimLeft(entry, "0123456789")))
		return driver.Filter(all, func(r driver.Reading) bool { return ok && gpuOf(r).Index == index })
	}, driver.VoidAtRepeat)
}
