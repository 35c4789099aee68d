package probe

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

// countOnBus counts the machine's hardware of a class, driver or not.
func (p *Prober) countOnBus(want driver.PCIClass) (count int) {
	h := p.host
	p.scanBus.Do(func() {
		for _, address := range h.List(driver.PCIDevices) {
			id := h.Text(driver.PCIDevices, address, "vendor")
			if id != "" && slices.ContainsFunc(vendors, func(v *driver.Vendor) bool { return v.PCI.Vendor == id }) {
				p.bus = append(p.bus, driver.PCIClass{Vendor: id, Class: h.Text(driver.PCIDevices, address, "class")})
			}
		}
	})
	for _, have := range p.bus {
		if have.Vendor == want.Vendor && strings.HasPrefix(have.Class, want.Class) {
			count++
		}
	}
	return count
}

// place is where a PCI device sits.
type place struct {
	address string
	path    []string // from the root complex down to the device
	numa    *int
}

// placeOf follows a sysfs link to a device. It is false for one that is not on PCI.
func placeOf(h *driver.Host, link ...string) (place, bool) {
	target, err := filepath.EvalSymlinks(h.Path(link...))
	if err != nil {
		return place{}, false
	}
	var p place
	for part := range strings.SplitSeq(filepath.ToSlash(target), "/") {
		if driver.PCIAddress(part) == part && part != "" {
			p.address, p.path = part, append(p.path, part)
		} else if strings.HasPrefix(part, "pci") && strings.Contains(part, ":") {
			p.path = append(p.path, part)
		}
	}
	if p.address == "" {
		return place{}, false
	}
	p.numa = driver.Figure[int](h.Text(driver.PCIDevices, p.address, "numa_node"))
	return p, true
}

// nearness grows with each bridge that two devices share. Sharing only a NUMA
// node counts for less than any bridge.
func (p place) nearness(q place) int {
	score := 0
	for i := 0; i < min(len(p.path), len(q.path)) && p.path[i] == q.path[i]; i++ {
		score += 2
	}
	if p.numa != nil && q.numa != nil && *p.numa == *q.numa {
		score++
	}
	return score
}

// port is a network interface or an RDMA device.
type port struct {
	name string
	place
}

// portsOf lists the members of a sysfs class that are on PCI and whose link is up.
func portsOf(h *driver.Host, class, stateFile string, upStates ...string) []port {
	var ports []port
	for _, name := range h.List(class) {
		at, ok := placeOf(h, class, name, "device")
		if ok && slices.Contains(upStates, h.Text(class, name, stateFile)) {
			ports = append(ports, port{name, at})
		}
	}
	return ports
}

// nearest names the port nearest to a device. Neighbouring devices take turns
// among ports that are equally near.
func nearest(ports []port, to place, index int) string {
	var best []string
	bestScore := 0
	for _, p := range ports {
		switch score := p.nearness(to); {
		case score > bestScore:
			best, bestScore = []string{p.name}, score
		case score == bestScore:
			best = append(best, p.name)
		}
	}
	if len(best) == 0 {
		return ""
	}
	return best[index%len(best)]
}

// locate adds each device's NUMA node and its nearest cores and ports.
func locate(h *driver.Host, devices []driver.Reading) {
	if len(devices) == 0 {
		return
	}
	interfaces := portsOf(h, "/sys/class/net", "operstate", "up", "unknown")
	rdma := portsOf(h, "/sys/class/infiniband", "ports/1/state", "4: ACTIVE")
	for i := range devices {
		d := &devices[i]
		if d.PCIAddress == "" {
			continue
		}
		if at, ok := placeOf(h, driver.PCIDevices, d.PCIAddress); ok {
			d.NUMANode = at.numa
			d.CPUs = cmp.Or(h.Text(driver.PCIDevices, d.PCIAddress, "local_cpulist"), d.CPUs)
			d.Interface, d.RDMA = nearest(interfaces, at, d.Index), nearest(rdma, at, d.Index)
		}
	}
}
