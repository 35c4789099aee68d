package driver

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/rankcoord/rankcoord/probe/device"
)

// PCIDevices is where sysfs lists the PCI bus.
const PCIDevices = "/sys/bus/pci/devices"

// Root is put before every path that a new Prober reads. Only tests set it.
var Root string

// Host is the machine, and the Prober, as a source sees them.
type Host struct {
	Root  string
	Life  context.Context // ends when the Prober is closed
	Tasks sync.WaitGroup  // what Close waits for
	Log   *slog.Logger
	// Fault reports a fault outside a reading. which need only resemble the device.
	Fault func(which device.Info, reason string)
}

// Path places an absolute path under the host's root.
func (h *Host) Path(elem ...string) string {
	return filepath.Join(h.Root, filepath.Join(elem...))
}

// Text returns a small file's content without its newline, or "" if it cannot be read.
func (h *Host) Text(elem ...string) string {
	content, err := os.ReadFile(h.Path(elem...))
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(content))
}

// List returns the names in a directory, sorted, or none if it cannot be read.
func (h *Host) List(elem ...string) []string {
	entries, _ := os.ReadDir(h.Path(elem...))
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.Name()
	}
	return names
}

// Exists reports whether there is such a file.
func (h *Host) Exists(elem ...string) bool {
	_, err := os.Stat(h.Path(elem...))
	return err == nil
}

// SeesAllProcesses reports whether a driver's empty list of processes can be
// believed. In a container it may leave out other namespaces', and in WSL those of Windows.
func (h *Host) SeesAllProcesses() bool {
	const initialNamespace = "pid:[4026531836]" // a constant of Linux
	namespace, _ := os.Readlink(h.Path("/proc/self/ns/pid"))
	return namespace == initialNamespace && !h.Exists("/dev/dxg")
}

// Access says why this process could not open a device's file. Only tests set it.
var Access = access

// BootID is what probe.BootID returns.
var BootID = sync.OnceValue(func() string {
	if id := systemBootID(); id != "" {
		return id
	}
	name, _ := os.Hostname()
	return name
})
