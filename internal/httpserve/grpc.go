package httpserve

import (
	"bufio"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"log/slog"
	"net"
	"slices"

	"github.com/soheilhy/cmux"
	"golang.org/x/net/netutil"
)

// SplitGRPC parts gRPC's connections to l from the rest, with or without TLS, so
// that one port serves both. It decrypts nothing. Closing either result closes l.
func SplitGRPC(l net.Listener, logger *slog.Logger) (grpc, rest net.Listener) {
	split := newSplit(netutil.LimitListener(l, 2*maxConnections), log.New(serverLog{logger: logger}, "", 0))
	grpc, rest = split.Match(cmux.HTTP2(), offersOnlyHTTP2), split.Match(cmux.Any())
	go split.Serve() //nolint:errcheck // both listeners fail when it does
	return grpc, rest
}

// offersOnlyHTTP2 knows gRPC by its TLS hello. Browsers and curl offer HTTP/1.1 as well.
func offersOnlyHTTP2(r io.Reader) (only bool) {
	const handshakeRecord = 0x16
	hello := bufio.NewReader(r)
	if first, err := hello.Peek(1); err != nil || first[0] != handshakeRecord {
		return false
	}
	config := &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		only = slices.Equal(hello.SupportedProtos, []string{"h2"})
		return nil, errors.ErrUnsupported
	}}
	_ = tls.Server(readOnlyConn{from: hello}, config).Handshake() //nolint:noctx // it ends with the hello, which has a deadline
	return only
}

// readOnlyConn is as much of a connection as TLS needs to read a hello.
type readOnlyConn struct {
	net.Conn
	from io.Reader
}

func (c readOnlyConn) Read(p []byte) (int, error) { return c.from.Read(p) }
func (readOnlyConn) Write([]byte) (int, error)    { return 0, io.ErrClosedPipe }
