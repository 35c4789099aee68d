package launcher

import (
	"strconv"
	"testing"

	"github.com/rankcoord/rankcoord/api"
)

func TestThreadsFollowTheSupervisorsCores(t *testing.T) {
	// The agent saw 128 cores, and divided them among 8 workers.
	given := api.Assignment{LocalWorldSize: 8, Threads: 16, InteropThreads: 8, EnvDefaults: map[string]string{"OMP_NUM_THREADS": "16"}}
	for _, c := range []struct {
		name      string
		cores     cores
		wholeNode bool
		want      int
	}{
		{"work, on the bare node", cores{128, 128}, true, 16},
		{"work, in a pod with a limit", cores{128, 32}, true, 4},
		{"work, in a pod with cores of its own", cores{32, 32}, true, 4},
		{"work, with fewer cores than workers", cores{128, 2}, true, 1},
		{"work, where it is the agent that has a limit", cores{256, 256}, true, 32},
		{"env, on the bare node", cores{128, 128}, false, 16},
		{"env, in a pod with a limit", cores{128, 32}, false, 4},
		{"env, bound to cores of its own", cores{6, 6}, false, 6},
	} {
		a := fitThreads(given, c.cores, c.wholeNode)
		if a.Threads != c.want || a.InteropThreads != max(c.want/2, 1) || a.EnvDefaults["OMP_NUM_THREADS"] != strconv.Itoa(c.want) {
			t.Errorf("%s: %d threads, %d inter-op and %v, want %d", c.name, a.Threads, a.InteropThreads, a.EnvDefaults, c.want)
		}
	}
	if given.EnvDefaults["OMP_NUM_THREADS"] != "16" {
		t.Error("the agent's assignment was changed")
	}
	if a := fitThreads(api.Assignment{Env: map[string]string{"OMP_NUM_THREADS": "3"}}, cores{8, 8}, true); len(a.EnvDefaults) > 0 {
		t.Errorf("a job that sets its threads has the defaults %v", a.EnvDefaults)
	}
}
