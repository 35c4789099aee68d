package tcpstore

import (
	"context"
	"net"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// eventsAtOnce bounds the work for which a new connection waits.
const eventsAtOnce = 256

// loop serves all of a store's clients from one goroutine. A goroutine for each
// costs much more CPU, in scheduling and in reads that find nothing.
type loop struct {
	server *Server
	// epoll watches the sockets, and closing, an eventfd that is written to when the server closes.
	epoll, closing int

	// mu guards the rest, and the server's store.
	mu          sync.Mutex
	connections map[int32]*connection
	// woken has the connections whose waits the current request has ended.
	woken []*connection
}

// startLoop runs a loop until its server is closed.
func startLoop(s *Server) (*loop, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	l := &loop{server: s, epoll: epoll, connections: map[int32]*connection{}}
	if l.closing, err = unix.Eventfd(0, unix.EFD_CLOEXEC); err == nil {
		err = l.watch(unix.EPOLL_CTL_ADD, l.closing, unix.EPOLLIN)
	}
	if err != nil {
		l.release()
		return nil, os.NewSyscallError("eventfd", err)
	}
	context.AfterFunc(s.ctx, func() { _, _ = unix.Write(l.closing, []byte{1, 0, 0, 0, 0, 0, 0, 0}) })
	go l.run()
	return l, nil
}

// adopt takes a copy of a client's socket, so that the caller's closing takes it from Go's poller.
func (l *loop) adopt(conn *net.TCPConn, admitted *decoder) (err error) {
	// A new socket can be written to, so it has its first turn at once.
	c := &connection{peer: conn.RemoteAddr(), events: unix.EPOLLOUT}
	raw, _ := conn.SyscallConn() // it fails only for a nil connection
	if closed := raw.Control(func(fd uintptr) { c.fd, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) }); closed != nil {
		return closed
	} else if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err = l.server.ctx.Err(); err == nil {
		err = l.watch(unix.EPOLL_CTL_ADD, c.fd, c.events)
	}
	if err != nil {
		unix.Close(c.fd)
		return err
	}
	c.client = l.server.store.newClient(func() { l.woken = append(l.woken, c) })
	c.start(l.server, admitted)
	l.connections[int32(c.fd)] = c
	return nil
}

func (l *loop) watch(op, fd int, events uint32) error {
	return unix.EpollCtl(l.epoll, op, fd, &unix.EpollEvent{Events: events, Fd: int32(fd)})
}

func (l *loop) run() {
	events := make([]unix.EpollEvent, eventsAtOnce)
	for open := true; open; {
		n, _ := unix.EpollWait(l.epoll, events, -1) // it fails only when a signal interrupts it
		open = l.handle(events[:max(n, 0)])
	}
}

// handle reports whether the server is still open.
func (l *loop) handle(events []unix.EpollEvent) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, event := range events {
		if int(event.Fd) == l.closing {
			l.release()
			return false
		}
		l.turn(l.connections[event.Fd])
	}
	return true
}

func (l *loop) release() {
	for _, c := range l.connections {
		l.close(c)
	}
	unix.Close(l.closing)
	unix.Close(l.epoll)
}

// turn carries out the requests of one read, and sends the replies that they have caused.
func (l *loop) turn(c *connection) {
	open := true
	if c.readable = len(c.client.replies) == 0; c.readable {
		_, open = c.resume()
	}
	l.flush(c)
	for _, woken := range l.woken {
		l.flush(woken)
	}
	if l.woken = nil; !open {
		l.close(c)
	}
}

func (l *loop) flush(c *connection) {
	events := uint32(unix.EPOLLOUT)
	if c.flush() {
		events = unix.EPOLLIN
	}
	if events != c.events {
		c.events = events
		_ = l.watch(unix.EPOLL_CTL_MOD, c.fd, events) // it fails only for a socket that was not added
	}
}

func (l *loop) close(c *connection) {
	c.stop()
	l.server.store.leave(c.client)
	c.client.unsent.settle()
	delete(l.connections, int32(c.fd))
	_ = l.watch(unix.EPOLL_CTL_DEL, c.fd, 0) // closing is not enough while a forked child has a copy
	unix.Close(c.fd)
	<-l.server.slots
}
