package httpserve

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/trust"
)

func newSecret(t testing.TB) *trust.Secret {
	t.Helper()
	secret, err := trust.Parse(trust.Generate())
	if err != nil {
		t.Fatal(err)
	}
	return secret
}

func ok(w http.ResponseWriter, _ *http.Request) error { return WriteJSON(w, http.StatusOK, "ok") }

// request returns a request as it arrives from the given kind of peer.
func request(from peer, method, path string, body io.Reader) *http.Request {
	r := httptest.NewRequest(method, "http://localhost:1"+path, body)
	switch from {
	case loopbackPeer:
		r.RemoteAddr = "127.0.0.1:2"
	case socketPeer:
		r.Host, r.RemoteAddr = "any.name", "@"
		r = r.WithContext(context.WithValue(r.Context(), http.LocalAddrContextKey, &net.UnixAddr{}))
	}
	return r
}

func answer(h http.Handler, r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func refusal(t *testing.T, body []byte) api.Error {
	t.Helper()
	var parsed struct{ Error api.Error }
	if err := json.Unmarshal(body, &parsed); err != nil {
		t.Fatalf("%q is not an error in JSON: %v", body, err)
	}
	return parsed.Error
}

func TestEachCallerIsHeldToItsRole(t *testing.T) {
	secret := newSecret(t)
	open, closed, agent := Options{}, Options{Secret: secret}, Options{Secret: secret, LocalReads: true}
	for name, tc := range map[string]struct {
		opts  Options
		from  peer
		token string
		want  [3]int // at the reader's, worker's and admin's routes
	}{
		"no secret, loopback":     {open, loopbackPeer, "", [3]int{200, 200, 200}},
		"no secret, remote":       {open, remotePeer, secret.Token(trust.Admin), [3]int{401, 401, 401}},
		"no token":                {closed, remotePeer, "", [3]int{401, 401, 401}},
		"no token, loopback":      {closed, loopbackPeer, "", [3]int{401, 401, 401}},
		"the wrong secret":        {closed, remotePeer, newSecret(t).Token(trust.Admin), [3]int{401, 401, 401}},
		"reader":                  {closed, remotePeer, secret.Token(trust.Reader), [3]int{200, 403, 403}},
		"worker":                  {closed, remotePeer, secret.Token(trust.Worker), [3]int{200, 200, 403}},
		"admin":                   {closed, remotePeer, secret.Token(trust.Admin), [3]int{200, 200, 200}},
		"agent, loopback":         {agent, loopbackPeer, "", [3]int{200, 401, 401}},
		"agent, remote":           {agent, remotePeer, "", [3]int{401, 401, 401}},
		"agent, a wrong token":    {agent, loopbackPeer, "wrong", [3]int{401, 401, 401}},
		"agent, socket":           {agent, socketPeer, "", [3]int{200, 200, 401}},
		"agent, socket, a reader": {agent, socketPeer, secret.Token(trust.Reader), [3]int{200, 200, 403}},
	} {
		m := NewMux(tc.opts)
		m.Public("GET /healthz", ok)
		want := map[string]int{"/healthz": http.StatusOK}
		for i, role := range []trust.Role{trust.Reader, trust.Worker, trust.Admin} {
			m.Handle("GET /"+role.String(), role, ok)
			want["/"+role.String()] = tc.want[i]
		}
		for path, status := range want {
			r := request(tc.from, http.MethodGet, path, nil)
			if tc.token != "" {
				r.Header.Set("Authorization", "bearer "+tc.token)
			}
			if w := answer(m, r); w.Code != status {
				t.Errorf("%s at %s: %d %s, want %d", name, path, w.Code, w.Body, status)
			}
		}
	}
}

func TestErrorsBecomeJSON(t *testing.T) {
	var log bytes.Buffer
	m := NewMux(Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	for path, err := range map[string]error{
		"/waiting": fmt.Errorf("job a: %w", api.Errorf(api.CodeWaiting, "3 of 4 nodes")),
		"/bug":     errors.New("private detail"),
	} {
		m.Handle("GET "+path, trust.Reader, func(http.ResponseWriter, *http.Request) error { return err })
	}
	m.Handle("PUT /body", trust.Admin, func(w http.ResponseWriter, r *http.Request) error {
		_, err := ReadBody(w, r)
		return err
	})
	unsized := func(n int) io.Reader { return io.MultiReader(bytes.NewReader(make([]byte, n))) }
	for _, tc := range []struct {
		method, path string
		body         io.Reader
		code         api.Code
		message      string
		header       string
	}{
		{"GET", "/waiting", nil, api.CodeWaiting, "job a: 3 of 4 nodes", "Retry-After"},
		{"GET", "/bug", nil, api.CodeInternal, "log", ""},
		{"GET", "/missing", nil, api.CodeNotFound, "/missing", ""},
		{"OPTIONS", "/body", nil, api.CodeMethodNotAllowed, "takes PUT", "Allow"},
		{"PUT", "/body", bytes.NewReader(make([]byte, api.MaxBodyBytes+1)), api.CodeTooLarge, "1 MiB", ""},
		{"PUT", "/body", unsized(api.MaxBodyBytes + 1), api.CodeTooLarge, "1 MiB", ""},
	} {
		w := answer(m, request(loopbackPeer, tc.method, tc.path, tc.body))
		got := refusal(t, w.Body.Bytes())
		if w.Code != tc.code.Status() || got.Code != tc.code || !strings.Contains(got.Message, tc.message) || strings.Contains(got.Message, "private") {
			t.Errorf("%s %s: %d %+v", tc.method, tc.path, w.Code, got)
		}
		for _, name := range []string{tc.header, "Content-Type", "X-Content-Type-Options"} {
			if name != "" && w.Header().Get(name) == "" {
				t.Errorf("%s %s: no %s", tc.method, tc.path, name)
			}
		}
	}
	if w := answer(m, request(loopbackPeer, "PUT", "/body", unsized(api.MaxBodyBytes))); w.Code != http.StatusOK {
		t.Errorf("a body at the limit: %d", w.Code)
	}
	if got := log.String(); strings.Count(got, "\n") != 1 || !strings.Contains(got, "private detail") {
		t.Errorf("the log should hold the unexpected error alone:\n%s", got)
	}
}

func TestRequestsAreCounted(t *testing.T) {
	m := NewMux(Options{Registry: prometheus.NewRegistry()})
	m.Handle("PUT /jobs/{job}", trust.Admin, func(w http.ResponseWriter, _ *http.Request) error {
		return WriteJSON(w, http.StatusCreated, nil)
	})
	answer(m, request(loopbackPeer, "PUT", "/jobs/a", nil))
	answer(m, request(loopbackPeer, "PUT", "/jobs/b", nil))
	answer(m, request(loopbackPeer, "GET", "/anything", nil))
	answer(m, request(remotePeer, "GET", "/metrics", nil))
	got := answer(m, request(loopbackPeer, "GET", "/metrics", nil)).Body.String()
	for _, want := range []string{`{route="PUT /jobs/{job}",status="201"} 2`, `{route="unmatched",status="404"} 1`, `{route="GET /metrics",status="401"} 1`} {
		if !strings.Contains(got, "rankcoord_http_requests_total"+want) {
			t.Errorf("no %s in:\n%s", want, got)
		}
	}
	if got := m.Patterns(); !slices.Equal(got, []string{"GET /metrics", "PUT /jobs/{job}"}) {
		t.Errorf("the patterns are %q", got)
	}
}

// discard is a ResponseWriter that costs nothing.
type discard http.Header

func (d discard) Header() http.Header       { return http.Header(d) }
func (discard) Write(p []byte) (int, error) { return len(p), nil }
func (discard) WriteHeader(int)             {}

// BenchmarkRoute shows what a Mux and a Query add to a bare http.ServeMux.
func BenchmarkRoute(b *testing.B) {
	const pattern = "GET /v1/jobs/{job}/assignment"
	bare := http.NewServeMux()
	bare.HandleFunc(pattern, func(http.ResponseWriter, *http.Request) {})
	m := NewMux(Options{Secret: newSecret(b), LocalReads: true, Registry: prometheus.NewRegistry()})
	m.Handle(pattern, trust.Reader, func(_ http.ResponseWriter, r *http.Request) error {
		q := ParseQuery(r, "local_rank", "wait", "uid")
		q.Int("local_rank")
		q.Duration("wait")
		q.String("uid")
		return q.Err()
	})
	for name, h := range map[string]http.Handler{"bare": bare, "mux": m} {
		b.Run(name, func(b *testing.B) {
			w, r := discard{}, request(loopbackPeer, "GET", "/v1/jobs/a/assignment?local_rank=3&wait=60s", nil)
			b.ReportAllocs()
			for b.Loop() {
				h.ServeHTTP(w, r)
			}
		})
	}
}
