//go:build linux && cgo

package nvidia

import (
	"fmt"
	"slices"
	"sync"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

// NVML's functions are bound when first called, so a program that is built with
// this file does not start under LD_BIND_NOW.
var nvmlLibrary = &driver.Library{
	Name: "NVML",
	Find: func(h *driver.Host) (string, error) { return h.FindLibrary("libnvidia-ml.so.1") },
	Load: loadNVML,
}

// nvmlSession is NVML, loaded in a child process. It is never shut down: the
// process just ends.
type nvmlSession struct {
	lib    nvml.Interface
	fault  func(device.Info, string)
	events nvml.EventSet // nil if the driver has none

	links map[string]*linkErrors // by UUID

	mu   sync.Mutex
	gpus map[int]nvmlGPU // the last good reading at each of NVML's positions
}

// nvmlGPU is a GPU and the devices that it makes: itself, or its slices.
type nvmlGPU struct {
	handle  nvml.Device
	devices []driver.Reading
}

func loadNVML(path string, fault func(device.Info, string)) (func() ([]driver.Reading, error), error) {
	s := &nvmlSession{lib: nvml.New(nvml.WithLibraryPath(path)), fault: fault, gpus: map[int]nvmlGPU{}, links: map[string]*linkErrors{}}
	if ret := s.lib.Init(); ret == nvml.ERROR_LIBRARY_NOT_FOUND {
		return nil, fmt.Errorf("cannot load %s: check it with ldd", path)
	} else if ret != nvml.SUCCESS {
		return nil, s.errorOf("start", ret)
	}
	for _, symbol := range []string{"nvmlDeviceGetCount", "nvmlDeviceGetHandleByIndex", "nvmlDeviceGetUUID"} {
		if !s.has(symbol) {
			return nil, fmt.Errorf("%s lacks %s: reinstall the driver", path, symbol)
		}
	}
	s.createEventSet()
	listen := sync.OnceFunc(func() { go s.listen() })
	return func() ([]driver.Reading, error) {
		defer listen() // events are of no use before their devices are known
		return s.read()
	}, nil
}

// has must be asked before any call: one that the driver lacks ends the process.
// go-nvml picks by itself among a function's versions.
func (s *nvmlSession) has(symbol string) bool {
	return s.hasExactly(symbol) || slices.Contains(versionedSymbols, symbol) && (s.hasExactly(symbol+"_v2") || s.hasExactly(symbol+"_v3"))
}

var versionedSymbols = []string{
	"nvmlDeviceGetCount", "nvmlDeviceGetHandleByIndex", "nvmlDeviceGetPciInfo", "nvmlDeviceGetComputeRunningProcesses",
	"nvmlDeviceGetMPSComputeRunningProcesses",
}

func (s *nvmlSession) hasExactly(symbol string) bool {
	return s.lib.Extensions().LookupSymbol(symbol) == nil
}

func (s *nvmlSession) errorOf(action string, ret nvml.Return) error {
	if ret == nvml.ERROR_NO_PERMISSION {
		return fmt.Errorf("NVML cannot %s: permission denied, so check this user's access to /dev/nvidia*", action)
	}
	if s.has("nvmlErrorString") {
		return fmt.Errorf("NVML cannot %s: %w", action, ret)
	}
	return fmt.Errorf("NVML cannot %s: error %d", action, int(ret))
}

func (s *nvmlSession) read() ([]driver.Reading, error) {
	count, ret := s.lib.DeviceGetCount()
	if ret != nvml.SUCCESS {
		return nil, s.errorOf("count the GPUs", ret)
	}
	var all []driver.Reading
	index, reboot := 0, false
	for position := range count {
		handle, ret := s.lib.DeviceGetHandleByIndex(position)
		q := &nvmlQuery{nvmlSession: s}
		var devices []driver.Reading
		switch {
		case ret == nvml.ERROR_NO_PERMISSION:
			continue // nor does CUDA count a GPU that the cgroup withholds
		case ret == nvml.ERROR_UNKNOWN:
			q.lost = gpuLost // as some drivers say of one that has fallen off the bus
		case q.require("open a GPU", ret):
			devices = q.gpu(handle, index)
		}
		switch {
		case q.lost != "":
			// An unknown error may pass, so it is not put on record.
			devices = s.asLost(position, index, q.lost, ret == nvml.ERROR_UNKNOWN)
		case q.err != nil:
			return nil, q.err
		default:
			s.remember(position, nvmlGPU{handle, devices})
		}
		all = append(all, devices...)
		index, reboot = index+1, reboot || q.reboot
	}
	if count > 0 && index == 0 {
		return nil, s.errorOf("open any GPU", nvml.ERROR_NO_PERMISSION)
	}
	spreadReboot(all, reboot)
	return all, nil
}

func (s *nvmlSession) remember(position int, gpu nvmlGPU) {
	s.mu.Lock()
	known := s.gpus[position].handle == gpu.handle
	s.gpus[position] = gpu
	s.mu.Unlock()
	if !known {
		s.subscribe(gpu.handle)
	}
}

// asLost describes a GPU that no longer answers, from memory if it ever did.
func (s *nvmlSession) asLost(position, index int, reason string, temporary bool) []driver.Reading {
	s.mu.Lock()
	defer s.mu.Unlock()
	devices := slices.Clone(s.gpus[position].devices)
	if len(devices) == 0 {
		devices = []driver.Reading{{Device: device.Device{Info: device.Info{Index: index, Name: "NVIDIA GPU"}}}}
	}
	for i, r := range devices {
		devices[i] = driver.Reading{Device: device.Device{Info: r.Info}, Parent: r.Parent, Unsliced: r.Unsliced}
		devices[i].Lose(reason)
		devices[i].Temporary = temporary
	}
	return devices
}
