// Package httpserve is what rankcoord's HTTP listeners have in common: who may
// ask, how errors are answered, and the limits on size, time and waiting.
package httpserve

import (
	"cmp"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/trust"
)

// Handler answers a request, or returns the error to answer it with. An
// *api.Error chooses the status; any other is logged and becomes a 500.
type Handler func(http.ResponseWriter, *http.Request) error

// Options configures a Mux.
type Options struct {
	// Secret gives the tokens. Without one, loopback peers may do anything and
	// other machines nothing.
	Secret *trust.Secret
	// Logger takes unexpected errors. Nil discards them.
	Logger *slog.Logger
	// LocalReads gives loopback peers the Reader role with no token.
	LocalReads bool
	// Registry, if not nil, is served at /metrics and counts this Mux's
	// requests. It can serve one Mux only.
	Registry *prometheus.Registry
}

// Mux routes requests to Handlers and holds each to its route's role. Register
// every route before serving.
type Mux struct {
	opts     Options
	mux      *http.ServeMux
	patterns []string
	requests *prometheus.CounterVec
}

// catchAll is the pattern of requests that match no route.
const catchAll = "/"

// NewMux returns a Mux whose only route is /metrics, if there is a Registry.
func NewMux(opts Options) *Mux {
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	m := &Mux{opts: opts, mux: http.NewServeMux()}
	m.requests = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "rankcoord_http_requests_total", Help: "HTTP requests answered, by route and status.",
	}, []string{"route", "status"})
	m.mux.Handle(catchAll, m.route("unmatched", anyone, m.refuseUnmatched))
	if opts.Registry != nil {
		opts.Registry.MustRegister(m.requests)
		metrics := promhttp.HandlerFor(opts.Registry, promhttp.HandlerOpts{})
		m.Handle("GET /metrics", trust.Reader, func(w http.ResponseWriter, r *http.Request) error {
			metrics.ServeHTTP(w, r)
			return nil
		})
	}
	return m
}

// Handle serves an http.ServeMux pattern, such as "GET /v1/jobs/{job}", to
// callers that have at least the given role.
func (m *Mux) Handle(pattern string, role trust.Role, h Handler) {
	// The zero Role must not make a route public by accident.
	m.add(pattern, max(role, trust.Reader), h)
}

// Public serves a pattern to callers with no credentials too.
func (m *Mux) Public(pattern string, h Handler) { m.add(pattern, anyone, h) }

func (m *Mux) add(pattern string, role trust.Role, h Handler) {
	m.mux.Handle(pattern, m.route(pattern, role, h))
	m.patterns = append(m.patterns, pattern)
}

// Patterns returns the registered patterns, sorted.
func (m *Mux) Patterns() []string { return slices.Sorted(slices.Values(m.patterns)) }

func (m *Mux) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	m.mux.ServeHTTP(w, r)
}

// refuseUnmatched tells an unknown path from a known one with the wrong method.
func (m *Mux) refuseUnmatched(w http.ResponseWriter, r *http.Request) error {
	var allowed []string
	other := *r
	for _, other.Method = range []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		if _, pattern := m.mux.Handler(&other); pattern != catchAll {
			allowed = append(allowed, other.Method)
		}
	}
	if len(allowed) == 0 {
		return api.Errorf(api.CodeNotFound, "no route %.200q: /openapi.json lists the routes", r.URL.Path)
	}
	methods := strings.Join(allowed, ", ")
	w.Header().Set("Allow", methods)
	return api.Errorf(api.CodeMethodNotAllowed, "%.200q takes %s, not %.20s", r.URL.Path, methods, r.Method)
}

// route holds h's callers to a role, answers its errors, and counts its answers under name.
func (m *Mux) route(name string, role trust.Role, h Handler) http.HandlerFunc {
	m.requests.WithLabelValues(name, "500") // a series that began at 1 would show no increase
	return func(w http.ResponseWriter, r *http.Request) {
		rec := &recorder{ResponseWriter: w}
		defer func() {
			if rec.status != 0 { // it is 0 only if h panicked
				m.requests.WithLabelValues(name, strconv.Itoa(rec.status)).Inc()
			}
		}()
		err := m.authorize(r, role)
		if err == nil {
			err = h(rec, r)
		}
		if err == nil {
			rec.status = cmp.Or(rec.status, http.StatusOK)
			return
		}
		refusal, expected := classify(r, err)
		if !expected {
			m.opts.Logger.Error("request failed", "route", name, "path", r.URL.Path, "error", err)
		}
		if rec.status != 0 {
			// Break the connection, or half of an answer would pass for all of it.
			panic(http.ErrAbortHandler)
		}
		WriteError(rec, refusal)
	}
}
