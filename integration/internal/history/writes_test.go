package history_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/history"
)

func TestWrites(t *testing.T) {
	for name, tc := range map[string]struct{ lines, want string }{
		"one generation after another":  {"j 0 1 10,j 0 1 10,j 0 2 20,j 0 2 20", ""},
		"another rank is slower":        {"j 0 1 10,j 0 2 20,j 1 1 11,j 1 2 21", ""},
		"another job":                   {"j 0 2 20,k 0 1 30", ""},
		"two generations in turn":       {"j 0 1 10,j 0 2 20,j 0 1 10", "generation 1 after generation 2"},
		"a late start of the earlier":   {"j 0 2 20,j 0 1 10", "generation 1 after generation 2"},
		"two holders in one generation": {"j 0 1 10,j 0 1 11", "two processes"},
		"a worker with no rank":         {"j 1 10", "a worker wrote"},
	} {
		broken := history.FollowWrites(strings.NewReader(strings.ReplaceAll(tc.lines+",", ",", "\n"))).Check()
		if tc.want == "" && len(broken) > 0 || tc.want != "" && (len(broken) != 1 || !strings.Contains(broken[0].Text, tc.want)) {
			t.Errorf("%s: got %v, want %q", name, broken, tc.want)
		}
	}
}

func TestWritesWaitsForTheRestOfALine(t *testing.T) {
	file := bytes.NewBufferString("j 0 1 10\nj 0 1 1")
	writes := history.FollowWrites(file)
	first := writes.Writer("j", 1, 0)
	file.WriteString("0\n")
	if second := writes.Writer("j", 1, 0); first.Writes != 1 || second != (history.Writer{PID: "10", Writes: 2}) || len(writes.Check()) > 0 {
		t.Errorf("got %+v, then %+v and %v", first, second, writes.Check())
	}
}
