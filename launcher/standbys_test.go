package launcher

import (
	"testing"

	"github.com/rankcoord/rankcoord/api"
)

func TestStandbysAreKeptOnlyForAJobThatCanGoOn(t *testing.T) {
	t.Parallel()
	once := api.JobSpec{Nodes: 2, MaxRestarts: new(1)}
	for name, c := range map[string]struct {
		job  api.Job
		want bool
	}{
		"no limit":        {api.Job{Spec: api.JobSpec{Nodes: 2}, Restarts: 9}, true},
		"a restart left":  {api.Job{Spec: once}, true},
		"no restart left": {api.Job{Spec: once, Restarts: 1}, false},
		"a spare":         {api.Job{Spec: once, Restarts: 1, Spares: []string{"c"}}, true},
		"elastic":         {api.Job{Spec: api.JobSpec{MinNodes: 1, MaxNodes: 2, MaxRestarts: new(0)}}, true},
	} {
		if got := canGoOn(&c.job); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
