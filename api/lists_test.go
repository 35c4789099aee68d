package api

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// breakOff sends the start of an answer, and hangs up.
func breakOff(start string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		answer(start)(w, r)
		_ = http.NewResponseController(w).Flush()
		hangUp(w, r)
	}
}

func TestMapPlanKeepsNothingOfABrokenAnswer(t *testing.T) {
	const start = `{"uid": "other", "nodes": [{"name": "x"}`
	for _, first := range []http.HandlerFunc{breakOff(start), answer(start), answer(start + "]"), answer("[]"), answer("")} {
		synctest.Test(t, func(t *testing.T) {
			whole := answer(`{"job": "j", "nodes": [{"name": "n1"}, {"name": "n2"}], "later": [1], "generation": 3}`)
			c := (&servers{hosts: map[string]http.HandlerFunc{"a": first, "b": whole}}).client(t, "a,b")
			plan, names, err := MapPlan(t.Context(), c, JobRef{Name: "j"}, func(n PlanNode) string { return n.Name })
			if err != nil || plan.Job != "j" || plan.UID != "" || plan.Generation != 3 || !slices.Equal(names, []string{"n1", "n2"}) {
				t.Errorf("got %+v, %q, %v", plan, names, err)
			}
		})
	}
}

func TestAStreamIsReadOnce(t *testing.T) {
	long := strings.Repeat("x", 2<<20)
	for name, c := range map[string]struct {
		first http.HandlerFunc
		want  string
		fails bool
	}{
		"the next server takes over from one that breaks early": {breakOff("x"), "second", false},
		"but not once a part has been passed on":                {breakOff(long), long, true},
		"a reader may pause for longer than a server may":       {answer(long), long, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client := (&servers{hosts: map[string]http.HandlerFunc{"a": c.first, "b": answer("second")}}).client(t, "a,b")
				var got strings.Builder
				err := client.StreamNodes(t.Context(), func(r io.Reader) error {
					time.Sleep(2 * answerTimeout)
					_, err := io.Copy(&got, r)
					return err
				})
				if got.String() != c.want || (err != nil) != c.fails {
					t.Errorf("read %d bytes, want %d, and then %v", got.Len(), len(c.want), err)
				}
			})
		})
	}
}
