//go:build linux && bench

package bench

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

func describeMachine(t *testing.T) []string {
	proc, err := procfs.NewDefaultFS()
	rig.Must(t, err)
	processors, err := proc.CPUInfo()
	rig.Must(t, err)
	memory, err := proc.Meminfo()
	rig.Must(t, err)
	load, err := proc.LoadAvg()
	rig.Must(t, err)
	return []string{
		fmt.Sprintf("%d cores of %s, %.0f GiB, %s/%s, %s", runtime.NumCPU(), processors[0].ModelName,
			float64(*memory.MemTotalBytes)/(1<<30), runtime.GOOS, runtime.GOARCH, runtime.Version()),
		fmt.Sprintf("Everything on loopback; load average %.2f at the start", load.Load1),
	}
}

// usage is what some processes use between them.
type usage struct {
	resident, peak float64 // bytes
	// private is resident without the pages of mapped files, which processes share and the kernel can take back.
	// Unlike the kernel's own Private_Clean, it does not depend on how many others run the same program.
	private float64
	cpu     time.Duration
}

// usageOf adds up a process and its descendants, but for those in except.
func usageOf(t *testing.T, pid int, except ...int) (total usage) {
	t.Helper()
	for _, member := range family(t, pid) {
		status, err := member.NewStatus()
		stat, statErr := member.Stat()
		if err != nil || statErr != nil || slices.Contains(except, member.PID) {
			continue // one that has just ended uses nothing
		}
		total.resident += float64(status.VmRSS)
		total.private += float64(status.RssAnon)
		total.peak += float64(status.VmHWM)
		total.cpu += time.Duration(stat.CPUTime() * float64(time.Second))
	}
	if total.resident == 0 {
		t.Fatalf("process %d has ended", pid)
	}
	return total
}

func family(t *testing.T, pid int) []procfs.Proc {
	all, err := procfs.AllProcs()
	rig.Must(t, err)
	children := map[int][]procfs.Proc{}
	for _, p := range all {
		if stat, err := p.Stat(); err == nil {
			children[stat.PPID] = append(children[stat.PPID], p)
		}
	}
	members := slices.DeleteFunc(all, func(p procfs.Proc) bool { return p.PID != pid })
	for i := 0; i < len(members); i++ {
		members = append(members, children[members[i].PID]...)
	}
	return members
}
