package api

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
)

// servers plays several servers in memory, so that tests can use a fake clock.
// A host that it lacks refuses connections.
type servers struct {
	hosts map[string]http.HandlerFunc

	mu       sync.Mutex
	requests []string
}

// client returns a client of addrs. Call it inside the synctest bubble.
func (s *servers) client(t *testing.T, addrs string, opts ...Option) *Client {
	t.Helper()
	c, err := NewClient(addrs, opts...)
	if err != nil {
		t.Fatal(err)
	}
	c.http.Transport.(*http.Transport).DialContext = func(_ context.Context, _, addr string) (net.Conn, error) {
		host, _, _ := net.SplitHostPort(addr)
		if s.hosts[host] == nil {
			return nil, errors.New("connection refused")
		}
		near, far := net.Pipe()
		server := &http.Server{Handler: s.noting(host)}
		go func() { _ = server.Serve(&oneConn{far}) }()
		return near, nil
	}
	t.Cleanup(c.Close)
	return c
}

func (s *servers) noting(host string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.requests = append(s.requests, strings.TrimSpace(strings.Join([]string{host, r.Method, r.RequestURI, string(body)}, " ")))
		s.mu.Unlock()
		s.hosts[host](w, r)
	}
}

// take returns the requests since the last call, each as "HOST METHOD URI BODY".
func (s *servers) take() (requests []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests, s.requests = s.requests, nil
	return requests
}

// oneConn is a listener whose only client has connected already.
type oneConn struct{ conn net.Conn }

func (l *oneConn) Accept() (conn net.Conn, err error) {
	if conn, l.conn = l.conn, nil; conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}
func (*oneConn) Close() error   { return nil }
func (*oneConn) Addr() net.Addr { return &net.TCPAddr{} }

func answer(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

func refuse(code Code, message string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(code.Status())
		_ = json.NewEncoder(w).Encode(map[string]Error{"error": {Code: code, Message: message}})
	}
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// inTurn gives each handler one request, and the last one all the rest.
func inTurn(handlers ...http.HandlerFunc) http.HandlerFunc {
	var mu sync.Mutex
	return func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		next := handlers[0]
		handlers = handlers[min(1, len(handlers)-1):]
		mu.Unlock()
		next(w, r)
	}
}

func expectError(t *testing.T, err error, code Code, fragments ...string) {
	t.Helper()
	if err == nil || CodeOf(err) != code {
		t.Fatalf("got the error %v with code %q, want code %q", err, CodeOf(err), code)
	}
	for _, fragment := range fragments {
		if !strings.Contains(err.Error(), fragment) {
			t.Errorf("no %q in %q", fragment, err)
		}
	}
}
