package show

import (
	"fmt"
	"io"
	"strings"

	"github.com/rankcoord/rankcoord/api"
)

// Stacks writes each stack under the ranks that have it, with the innermost frame first.
func Stacks(w io.Writer, stacks []api.Stack) {
	for i, s := range stacks {
		if i > 0 {
			fmt.Fprintln(w)
		}
		heading := "rank " + s.Ranks
		if s.Count > 1 {
			const widest = 100
			if len(s.Ranks) > widest {
				s.Ranks = s.Ranks[:strings.LastIndexByte(s.Ranks[:widest], ',')] + ",…"
			}
			heading = fmt.Sprintf("ranks %s (%d)%s", s.Ranks, s.Count, when(s.Note != "", ": each"))
		}
		linef(w, "%s", join(" ", heading, s.Note))
		frames(w, s.Frames)
		for _, thread := range s.Threads {
			linef(w, "  another thread")
			frames(w, thread)
		}
	}
}

func frames(w io.Writer, stack []string) {
	for _, frame := range stack {
		linef(w, "    %s", frame)
	}
}
