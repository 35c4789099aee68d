package show

import (
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/api"
)

func TestLogLinesAreWholeAndStayText(t *testing.T) {
	var out strings.Builder
	var lines LogLines
	for _, log := range []api.RankLog{
		{Rank: 0, Text: "a\tli"}, {Rank: 1, Text: "\x1b[31mred\x1b[0m \x1b]0;title\a\r"}, {Rank: 0, Text: "ne\ncut"}, {Rank: 1, Text: "\n\r10%\r20%"},
		{Rank: 0, Text: "prompt> ", Skipped: 7},
	} {
		lines.Write(&out, log)
	}
	lines.Flush(&out)
	const want = "[rank 0] a\tline\n[rank 1] red \\x1b]0;title\\a\n[rank 1] 20%\n[rank 0] cut\n[rank 0] (7 bytes left out)\n[rank 0] prompt> \n"
	if out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}
