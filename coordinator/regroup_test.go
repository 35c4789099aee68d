package coordinator

import (
	"fmt"
	"strings"
	"testing"
)

func TestRegroup(t *testing.T) {
	// The leader is a. Others are a name, and l for a learner, r if it is ready, x if it is out, and w if it is working.
	for _, test := range []struct {
		others             string
		candidates, spares int
		want               string
	}{
		{"", 1, 0, ""},
		{"", 2, 0, "invite 2"},
		{"b:lr", 1, 0, "invite 1"},
		{"b:lr", 0, 0, "remove b"},
		{"b:lr c:l", 0, 0, ""},
		{"b:lr c:lr", 0, 0, "promote b promote c"},
		{"b:w c:w", 5, 0, ""},
		{"b: c:x", 0, 0, "remove c"},
		{"b:", 0, 0, "remove b"},
		{"b:", 1, 0, "invite 1"},
		{"b: c:w", 1, 1, "invite 1"},
		{"b: c:", 1, 1, ""},
		{"b: c:w d:lr", 0, 0, "promote d"},
		{"b: c:w d:", 0, 0, "remove c"},
	} {
		replicas := []replica{{working: true}}
		replicas[0].Self = true
		for other := range strings.FieldsSeq(test.others) {
			name, flags, _ := strings.Cut(other, ":")
			r := replica{ready: strings.Contains(flags, "r"), out: strings.Contains(flags, "x"), working: strings.Contains(flags, "w")}
			r.Name, r.Learner = name, strings.Contains(flags, "l")
			replicas = append(replicas, r)
		}
		next := regroup(replicas, test.candidates, test.spares)
		var steps []string
		if next.remove != nil {
			steps = append(steps, "remove "+next.remove.Name)
		}
		for _, r := range next.promote {
			steps = append(steps, "promote "+r.Name)
		}
		if next.invite > 0 {
			steps = append(steps, fmt.Sprint("invite ", next.invite))
		}
		if got := strings.Join(steps, " "); got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
