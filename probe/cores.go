package probe

import (
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

// coresAtStart spares simulated probers, which may be thousands, a look each.
var coresAtStart = sync.OnceValue(func() int { return withinQuota(new(driver.Host), runtime.NumCPU()) })

// Cores returns how many cores this process may use, as Report.Cores does, but with no probe and read only once.
func Cores() int { return coresAtStart() }

func (p *Prober) cores() int {
	if p.opts.Simulate != "" {
		return coresAtStart()
	}
	return withinQuota(p.host, runtime.NumCPU())
}

// withinQuota caps a number of cores at the tightest CPU quota on this process's
// cgroup or any above it, rounded down. GOMAXPROCS will not do: it rounds up,
// is never below 2, and yields to a variable meant for this process alone.
func withinQuota(h *driver.Host, cores int) int {
	limit := func(quota, period string) {
		q, limited := driver.Number(quota)
		if p, _ := driver.Number(period); limited && p > 0 {
			cores = min(cores, max(q/p, 1))
		}
	}
	for line := range strings.Lines(h.Text("/proc/self/cgroup")) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(parts) != 3 {
			continue
		}
		controllers := parts[1]
		// A container may have its own cgroup mounted as the root, so that
		// only the last step up finds a directory.
		for dir := path.Clean("/" + parts[2]); ; dir = path.Dir(dir) {
			if controllers == "" {
				quota, period, _ := strings.Cut(h.Text("/sys/fs/cgroup", dir, "cpu.max"), " ")
				limit(quota, period)
			} else if slices.Contains(strings.Split(controllers, ","), "cpu") {
				limit(h.Text("/sys/fs/cgroup/cpu", dir, "cpu.cfs_quota_us"), h.Text("/sys/fs/cgroup/cpu", dir, "cpu.cfs_period_us"))
			}
			if dir == "/" {
				break
			}
		}
	}
	return cores
}
