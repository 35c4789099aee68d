package tcpstore

import (
	"context"
	"io"
	"net"
	"time"

	"github.com/rankcoord/rankcoord/internal/await"
)

// forwardLimit is how long a connection waits for the server that it is meant for.
const forwardLimit = time.Minute

// forward joins a connection, of which head has been read, to the server at an
// address, until that server or ctx ends it. The address may be "" for a while.
func forward(ctx context.Context, conn net.Conn, head []byte, address func() string) {
	var server net.Conn
	dialing, cancel := context.WithTimeout(ctx, forwardLimit)
	defer cancel()
	if await.Eagerly.Until(dialing, func() (err error) {
		server, err = new(net.Dialer).DialContext(dialing, "tcp", address())
		return err
	}, func(error) bool { return true }) != nil {
		return
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { server.Close() })()
	go func() {
		_, _ = server.Write(head)
		_, _ = io.Copy(server, conn)
		_ = server.(*net.TCPConn).CloseWrite()
	}()
	_, _ = io.Copy(conn, server)
}
