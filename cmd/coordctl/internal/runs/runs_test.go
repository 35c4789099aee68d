//go:build unix

package runs

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/trust"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSecret(t *testing.T) *trust.Secret {
	secret, err := trust.Parse(trust.Generate())
	must(t, err)
	return secret
}

func TestFindTrustsOnlyWhatIsTheUsersAndLive(t *testing.T) {
	secret, another := newSecret(t), newSecret(t)
	var asked atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		if role, _ := secret.RoleOf(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")); role != trust.Reader {
			t.Errorf("a request came as %v, want the reader", role)
		}
		_ = json.NewEncoder(w).Encode(api.Job{Name: "llama"})
	}))
	server.TLS, server.Config.ErrorLog = secret.ServerTLS(), log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	mine := New(Name{Job: "llama", UID: "u", Aliases: []string{"4711"}}, []string{server.Listener.Addr().String()}, secret)
	elsewhere := mine
	elsewhere.Host += "-other"
	long := time.Now().Add(-time.Hour)

	for what, c := range map[string]struct {
		record    Run
		alter     func(path string) error
		name      string
		live      int
		unreached string
	}{
		"any":                          {record: mine, live: 1},
		"an alias":                     {record: mine, name: "4711", live: 1},
		"another name":                 {record: mine, name: "alpaca"},
		"a port that is now another's": {record: New(mine.Name, mine.Addresses, another)},
		"another machine's loopback":   {record: elsewhere, unreached: "only on " + elsewhere.Host},
		"one that others could write":  {record: mine, alter: func(path string) error { return os.Chmod(path, 0o620) }},
		"one that is not renewed":      {record: mine, alter: func(path string) error { return os.Chtimes(path, long, long) }},
		"a damaged one":                {record: mine, alter: func(path string) error { return os.Truncate(path, 20) }},
	} {
		t.Setenv("XDG_STATE_HOME", t.TempDir())
		asked.Store(0)
		must(t, running.write("a", c.record))
		if path, _ := running.path("a"); c.alter != nil {
			must(t, c.alter(path))
		} else {
			must(t, running.write("b", c.record)) // a second launcher's
		}
		live, unreached := Find(t.Context(), c.name)
		if len(live) != c.live || int(asked.Load()) != c.live || (unreached == nil) != (c.unreached == "") || !strings.Contains(fmt.Sprint(unreached), c.unreached) {
			t.Errorf("%s: %d found after %d requests, and %v; want %d and %q", what, len(live), asked.Load(), unreached, c.live, c.unreached)
		}
	}
}

func TestChoosePrefersThisMachineAndTellsNamesakesApart(t *testing.T) {
	here, there := Live{Run: Run{Name: Name{Job: "none", UID: "u1"}}, Here: true}, Live{Run: Run{Name: Name{Job: "none", UID: "u2"}}}
	if chosen, err := Choose([]Live{there, here}); err != nil || chosen.UID != "u1" {
		t.Errorf("chose %v (%v), want the one here", chosen, err)
	}
	there.Here = true
	if _, err := Choose([]Live{there, here}); err == nil || !strings.Contains(err.Error(), "u1, on") || !strings.Contains(err.Error(), "u2, on") {
		t.Errorf("the error is %v, want both uids", err)
	}
}

func TestOnlyTheLatestRunsFailuresAreKept(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	for i := range failedKept + 3 {
		uid, at := fmt.Sprint(i), time.Now().Add(time.Duration(i-100)*time.Minute)
		must(t, SaveFailures(Name{Job: "llama", UID: uid}, []api.PastFailure{{UID: uid}}))
		path, _ := failed.path(uid + ".json")
		must(t, os.Chtimes(path, at, at))
	}
	if kept := Failures("llama"); len(kept) != failedKept || kept[0].UID != "3" || len(Failures("alpaca")) != 0 {
		t.Errorf("kept %v, want the last %d", kept, failedKept)
	}
}
