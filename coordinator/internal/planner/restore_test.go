package planner

import (
	"testing"

	"github.com/rankcoord/rankcoord/api"
)

func TestARestoredGenerationStandsOnlyIfEveryMemberVouchesForIt(t *testing.T) {
	w := fourAndTwoFree(t)
	w.state.Cluster++
	w.expect("j", api.Running, 1, "a b c d")
	if head := w.state.Heads["j"]; head.Cluster != w.state.Cluster {
		t.Errorf("the head is unconfirmed: %+v", head)
	}

	w.state.Cluster++
	w.machines["c"].seen[w.state.Jobs["j"].UID] = 7
	w.expect("j", api.Running, 7+restoreGap+1, "a b c d")

	w.state.Cluster++
	w.machines["b"].ended = []string{w.state.Jobs["j"].UID}
	w.expect("j", api.Running, 7+2*(restoreGap+1), "a b c d")
}
