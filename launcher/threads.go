package launcher

import (
	"maps"
	"strconv"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/probe/device"
)

// cores is how much of a machine's processors a process has.
type cores struct {
	// allowed counts those on which it may be scheduled, and usable is that or its cgroup's quota.
	allowed, usable int
}

// fitThreads sizes a worker's thread pools for the cores of its supervisor, which
// in a container are not the agent's. wholeNode says that it supervises all of the node's workers.
func fitThreads(a api.Assignment, c cores, wholeNode bool) api.Assignment {
	threads := c.allowed // as where srun or mpirun binds each worker to cores of its own
	// A lone worker's quota may be that of a pod which has the others too. Too many
	// threads for a quota cost far more than too few, so it is taken to be shared.
	if wholeNode || c.usable < c.allowed {
		threads = c.usable / max(a.LocalWorldSize, 1)
	}
	if !wholeNode {
		threads = min(threads, a.Threads)
	}
	a.Threads, a.InteropThreads = device.Threads(threads, 1)
	if _, ok := a.EnvDefaults["OMP_NUM_THREADS"]; ok { // unless the job sets it
		a.EnvDefaults = maps.Clone(a.EnvDefaults)
		a.EnvDefaults["OMP_NUM_THREADS"] = strconv.Itoa(a.Threads)
	}
	return a
}
