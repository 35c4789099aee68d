//go:build linux && cgo

package nvidia

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

const (
	faultEvents = nvml.EventTypeXidCriticalError | nvml.EventTypeDoubleBitEccError
	// wholeGPU is the instance id of an event that is not confined to a MIG slice.
	wholeGPU = math.MaxUint32
)

func (s *nvmlSession) createEventSet() {
	canWait := s.has("nvmlEventSetWait") || s.has("nvmlEventSetWait_v2")
	if !canWait || !s.has("nvmlEventSetCreate") || !s.has("nvmlDeviceRegisterEvents") {
		return
	}
	if set, ret := s.lib.EventSetCreate(); ret == nvml.SUCCESS {
		s.events = set
	}
}

// subscribe asks for a GPU's fault events. One without them is still polled.
func (s *nvmlSession) subscribe(h nvml.Device) {
	if s.events == nil {
		return
	}
	types := uint64(nvml.EventTypeXidCriticalError)
	// Asking for one type that the GPU lacks would forfeit all of them.
	if supported, ok := ask(&nvmlQuery{nvmlSession: s}, "nvmlDeviceGetSupportedEventTypes", h.GetSupportedEventTypes); ok {
		types = supported & faultEvents
	}
	_ = h.RegisterEvents(types, s.events)
}

// listen reports events, fatal or not, for as long as the process lives.
func (s *nvmlSession) listen() {
	const waitMillis = 5000
	for s.events != nil {
		if e, ret := s.events.Wait(waitMillis); ret == nvml.SUCCESS {
			s.report(e)
		} else {
			time.Sleep(100 * time.Millisecond) // with a GPU lost, Wait fails at once
		}
	}
}

func (s *nvmlSession) report(e nvml.EventData) {
	var reason string
	switch {
	case e.EventType&nvml.EventTypeDoubleBitEccError != 0:
		reason = driver.UncorrectedECC
	case e.EventType&nvml.EventTypeXidCriticalError != 0:
		reason = fmt.Sprint(driver.XidPrefix, e.EventData)
	default:
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, gpu := range s.gpus {
		if gpu.handle != e.Device {
			continue
		}
		for _, r := range gpu.devices {
			if r.Parent == nil || r.Parent.Instance == "" || e.GpuInstanceId == wholeGPU ||
				strings.HasPrefix(r.Parent.Instance, fmt.Sprintf("%d/", e.GpuInstanceId)) {
				r.Kind, r.Vendor = device.GPU, device.NVIDIA
				s.fault(r.Info, reason)
			}
		}
	}
}
