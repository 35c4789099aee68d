package show

import (
	"fmt"
	"io"
	"time"

	"github.com/rankcoord/rankcoord/api"
)

// stall writes a job's stall and its slow ranks, if it has any.
func stall(w io.Writer, job api.Job, now time.Time) {
	if s := job.Stall; s != nil {
		label := "Stall"
		if s.Verdict == api.VerdictWorking {
			label = "Progress" // it is no warning
		}
		field(w, label, fmt.Sprintf("%s; no rank has advanced for %s", s.Verdict, age(now.Sub(s.Since))), s.Summary)
		for _, c := range s.Culprits {
			field(w, fmt.Sprint("Rank ", c.Rank), join(", ", "on "+c.Node, when(c.PID != 0, fmt.Sprint("pid ", c.PID)), c.Doing))
			frames(w, c.Stack)
		}
		var waits []string
		for _, wait := range s.Waits {
			waits = append(waits, aside(wait.String(), when(wait.Members != "", "ranks "+wait.Members)))
		}
		field(w, "Waiting", append(waits, when(s.MoreWaits > 0, fmt.Sprintf("and %d more", s.MoreWaits)))...)
	}
	var slow []string
	for _, rank := range job.Slow {
		slow = append(slow, rank.String())
	}
	field(w, "Slow", slow...)
}
