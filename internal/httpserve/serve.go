package httpserve

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/soheilhy/cmux"
	"golang.org/x/net/netutil"

	"github.com/rankcoord/rankcoord/api"
)

// The limits of every listener.
const (
	// A listener at its limit accepts nothing, not even a health check. So
	// requests that wait may hold only half of the connections.
	maxConnections = 1 << 17
	maxWaiters     = maxConnections / 2

	maxHeaderBytes = 32 << 10
	headerTimeout  = 10 * time.Second // also for the first byte and the TLS handshake
	readTimeout    = 30 * time.Second
	writeTimeout   = time.Minute // Waiters.Admit extends it
	acceptPause    = 100 * time.Millisecond
	idleTimeout    = 2 * time.Minute
	shutdownGrace  = 500 * time.Millisecond // for handlers that ignore their context
)

// ServeOptions configures Serve.
type ServeOptions struct {
	// PlainLoopback lets loopback peers speak plain HTTP to a TLS port.
	PlainLoopback bool
	// Logger takes the server's complaints. Nil discards them.
	Logger *slog.Logger
	// Refused, if set, is told of each client that lacks the secret or has another.
	Refused func(from, why string)
}

// Serve answers requests on l, over TLS if tlsConfig is not nil, and closes l.
// When ctx ends, so do the requests' contexts, and Serve returns nil as soon as
// their answers are sent.
func Serve(ctx context.Context, l net.Listener, h http.Handler, tlsConfig *tls.Config, opts ServeOptions) error {
	l = netutil.LimitListener(l, maxConnections)
	if opts.Refused == nil {
		opts.Refused = func(_, _ string) {}
	}
	if tlsConfig != nil {
		h = requireTLS(h, opts)
	}
	var conns connSet
	srv := &http.Server{
		Handler:           h,
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       readTimeout,
		WriteTimeout:      writeTimeout,
		IdleTimeout:       idleTimeout,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ConnState:         conns.track,
		ErrorLog:          log.New(serverLog{cmp.Or(opts.Logger, slog.New(slog.DiscardHandler)), opts.Refused}, "", 0),
	}
	defer srv.Close()
	srv.RegisterOnShutdown(conns.stopReading)

	drained := make(chan struct{})
	cancelShutdown := context.AfterFunc(ctx, func() {
		defer close(drained)
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
		defer cancel()
		_ = srv.Shutdown(grace) // Close ends what is left
	})
	if tlsConfig != nil {
		var secure net.Listener
		secure, l = splitTLS(l, tlsConfig, srv.ErrorLog)
		go srv.Serve(secure) //nolint:errcheck // it ends when l does
	}
	err := srv.Serve(l)
	if cancelShutdown() {
		return fmt.Errorf("serve on %s: %w", l.Addr(), err)
	}
	<-drained
	return nil
}

// splitTLS parts the connections of l that start with a TLS handshake from the
// plain ones. Closing either result closes l.
func splitTLS(l net.Listener, config *tls.Config, errorLog *log.Logger) (secure, plain net.Listener) {
	config = config.Clone()
	// With one request to a connection, the limit on connections bounds both.
	config.NextProtos = []string{"http/1.1"}
	split := newSplit(l, errorLog)
	secure, plain = tls.NewListener(split.Match(cmux.TLS()), config), split.Match(cmux.HTTP1Fast(http.MethodPatch))
	go split.Serve() //nolint:errcheck // both listeners fail when it does
	return secure, plain
}

func newSplit(l net.Listener, errorLog *log.Logger) cmux.CMux {
	split := cmux.New(l)
	split.SetReadTimeout(headerTimeout)
	split.HandleError(func(err error) bool {
		// cmux would try again at once, and spin for as long as the process has no files left.
		if _, failed := errors.AsType[*net.OpError](err); failed && !errors.Is(err, net.ErrClosed) {
			errorLog.Print(err)
			time.Sleep(acceptPause)
		}
		return true
	})
	return split
}

// requireTLS refuses plain requests in words that say what is missing.
func requireTLS(h http.Handler, opts ServeOptions) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.TLS != nil || opts.PlainLoopback && peerOf(r) != remotePeer {
			h.ServeHTTP(w, r)
			return
		}
		opts.Refused(r.RemoteAddr, "it has no secret")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Connection", "close")
		WriteError(w, &api.Error{Code: api.CodeUnauthorized,
			Message: "this server needs the cluster's secret, over https: give it with --secret-file or COORD_SECRET"})
	})
}

// connSet is a server's open connections.
type connSet struct{ conns sync.Map }

func (s *connSet) track(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		s.conns.Store(conn, nil)
	case http.StateClosed, http.StateHijacked:
		s.conns.Delete(conn)
	}
}

// stopReading ends the connections that have yet to send a whole request, which
// Shutdown would wait for. Answers can still be written.
func (s *connSet) stopReading() {
	for conn := range s.conns.Range {
		_ = conn.(net.Conn).SetReadDeadline(time.Now())
	}
}

// serverLog passes net/http's log lines to slog.
type serverLog struct {
	logger  *slog.Logger
	refused func(from, why string)
}

func (l serverLog) Write(line []byte) (int, error) {
	text, level := strings.TrimSpace(string(line)), slog.LevelError
	if _, rest, ok := strings.Cut(text, "TLS handshake error from "); ok {
		level = slog.LevelDebug // any port scan causes these
		if from, _, ok := strings.Cut(rest, ": remote error: tls: bad certificate"); ok {
			l.refused(from, "it has another secret")
		}
	}
	l.logger.Log(context.Background(), level, "http server", "error", text)
	return len(line), nil
}
