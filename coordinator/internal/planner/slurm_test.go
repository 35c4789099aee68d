package planner

import (
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

func TestASlurmStepFailsOnlyWhenNoNodeCanCome(t *testing.T) {
	for name, test := range map[string]struct {
		stepNodes int
		arrived   []string
		want      api.JobState
	}{
		"all have come":         {2, []string{"a", "b"}, api.Failed},
		"one has yet to come":   {3, []string{"a", "b"}, api.Degraded},
		"it has a spare":        {3, []string{"a", "b", "c"}, api.Running},
		"it is one of several":  {1, []string{"a", "b"}, api.Degraded},
		"it is no step, either": {0, []string{"a", "b"}, api.Degraded},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.submit("{name: j, nodes: 2}").Launched = true
			launchers := map[string]*machine{}
			for _, name := range test.arrived {
				launchers[name] = w.addLauncher(name, "j", 1, nil)
				launchers[name].offer.Launcher.StepNodes = test.stepNodes
			}
			w.expect("j", api.Running, 1, "a b")
			w.reach(launchers["b"], false, model.Refuses)
			w.pass(2 * timeout)
			if head := w.state.Heads["j"]; head.State != test.want {
				t.Errorf("the job is %s (%s), want %s", head.State, head.Reason, test.want)
			}
		})
	}
}
