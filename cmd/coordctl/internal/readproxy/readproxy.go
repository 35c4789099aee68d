// Package readproxy lets a browser on this machine read from the coordinators
// with no certificate or token of its own, and do nothing else.
package readproxy

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/address"
	"github.com/rankcoord/rankcoord/internal/httpserve"
)

const (
	connectTimeout = 3 * time.Second
	// answerTimeout is how long a coordinator may take to begin its answer, beyond any wait that it was asked for.
	answerTimeout = 8 * time.Second
)

// Upstream is a cluster's coordinators, and the way into them.
type Upstream struct {
	// Servers have a scheme and a host.
	Servers []url.URL
	Token   string
	TLS     *tls.Config
}

// New returns the proxy, for a listener on loopback.
func New(upstream Upstream) http.Handler {
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			// None of the browser's headers goes on: its cookies for localhost belong to other programs.
			r.Out.Header, r.Out.Host, r.Out.Body, r.Out.ContentLength = http.Header{}, "", nil, 0
		},
		Transport: &failover{Upstream: upstream, transport: &http.Transport{
			DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSClientConfig:     upstream.TLS,
			TLSHandshakeTimeout: connectTimeout,
			IdleConnTimeout:     30 * time.Second,
		}},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			httpserve.WriteError(w, &api.Error{Code: api.CodeUnavailable, Message: err.Error()})
		},
		ErrorLog: log.New(io.Discard, "", 0), // it tells only of answers cut short, which the browser sees for itself
	}
	return httpserve.Guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			w.Header().Set("Allow", "GET, HEAD")
			httpserve.WriteError(w, &api.Error{Code: api.CodeMethodNotAllowed, Message: "`coordctl ui` only reads: send this request to a coordinator"})
			return
		}
		proxy.ServeHTTP(w, r)
	}))
}

// failover sends a request to one server after another, from the one that answered last.
type failover struct {
	Upstream
	transport http.RoundTripper
	current   atomic.Int32
}

func (f *failover) RoundTrip(r *http.Request) (*http.Response, error) {
	var failures []string
	first := int(f.current.Load())
	for i := range f.Servers {
		index := (first + i) % len(f.Servers)
		resp, err := f.attempt(r, f.Servers[index])
		if err == nil {
			f.current.Store(int32(index))
			return resp, nil
		}
		failures = append(failures, fmt.Sprintf("%s: %v", f.Servers[index].Host, err))
	}
	return nil, errors.New(strings.Join(failures, "; "))
}

// attempt fails if another server might give a better answer.
func (f *failover) attempt(r *http.Request, server url.URL) (*http.Response, error) {
	// The context must last while the body is copied, so it ends with r's.
	ctx, cancel := context.WithCancelCause(r.Context())
	wait := httpserve.ParseQuery(r, "wait").Duration("wait") // any mistake is the server's to refuse
	defer time.AfterFunc(wait+answerTimeout, func() { cancel(errors.New("no answer in time")) }).Stop()

	r = r.Clone(ctx)
	r.URL.Scheme, r.URL.Host = server.Scheme, server.Host
	// A token never crosses a network in the clear.
	if f.Token != "" && (server.Scheme == "https" || address.IsLoopback(server.Hostname())) {
		r.Header.Set("Authorization", "Bearer "+f.Token)
	}
	resp, err := f.transport.RoundTrip(r)
	if err != nil || resp.StatusCode != http.StatusServiceUnavailable {
		return resp, err
	}

	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, api.MaxBodyBytes))
	if err != nil {
		return nil, err
	}
	var answer struct{ Error api.Error }
	if json.Unmarshal(body, &answer) == nil && answer.Error.Code == api.CodeUnavailable {
		return nil, &answer.Error
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}
