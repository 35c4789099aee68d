package agent

import (
	"strings"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/internal/model"
)

func TestAnUnkillableWorkerMakesItsNodeUnfitAndHoldsUpNoRollCall(t *testing.T) {
	share, s := &model.Share{UID: "u", Ended: true, RollCall: 7}, &supervisor{UID: "u"}
	n := &Node{}
	n.Supervisors, n.inbox.Shares = map[string]*supervisor{"s": s}, map[string]*model.Share{"u": share}
	if n.requests().called || n.unfit() != "" {
		t.Error("the node answers, or is unfit, while its workers have their grace")
	}
	s.Unkillable = "stuck"
	if !n.requests().called || n.unfit() != "stuck" {
		t.Errorf("the node answers %+v, and is unfit for %q", n.requests(), n.unfit())
	}
	if share.Released = true; len(n.requests().released) > 0 {
		t.Error("the node lets go of devices that the worker still has")
	}
}

func TestALongGraceLengthensRollCalls(t *testing.T) {
	n := &Node{}
	if n.fitness.stopsWithin = 50 * time.Second; n.answersWithin() != 0 {
		t.Errorf("the default grace asks for %v", n.answersWithin())
	}
	if n.fitness.stopsWithin = 10 * time.Minute; n.answersWithin() <= 10*time.Minute {
		t.Errorf("a grace of 10 minutes asks for %v", n.answersWithin())
	}
}

func TestAChecksReasonIsOneShortPrintableLine(t *testing.T) {
	var output tail
	for _, text := range []string{strings.Repeat("noise\n", 1e5), "50%\r\x1b[31mbad " + strings.Repeat("é", 1000), "\n \n"} {
		_, _ = output.Write([]byte(text))
	}
	if want := " [31mbad " + strings.Repeat("é", 151); output.lastLine() != want {
		t.Errorf("the reason is %q, want %q", output.lastLine(), want)
	}
}
