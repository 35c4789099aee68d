package tcpstore

import (
	"bufio"
	"bytes"
	"io"
	"iter"
	"net"
	"unsafe"

	"golang.org/x/sys/unix"
)

// connection is a client's socket, which never blocks. Only its loop uses it.
type connection struct {
	fd     int
	peer   net.Addr
	client *client
	// sent is how much of the client's replies has been written.
	sent int
	// events is what the loop waits for: to write while replies are left, and else to read.
	// So a client that does not read cannot pile up replies.
	events uint32

	// A request may be split at any byte, so the decoder runs as a coroutine. resume
	// lets it have one read, and it calls yield when it needs another.
	resume   func() (struct{}, bool)
	stop     func()
	yield    func(struct{}) bool
	readable bool
}

// start makes the coroutine. admitted has read the connection's first bytes.
func (c *connection) start(s *Server, admitted *decoder) {
	head, _ := admitted.Peek(admitted.Buffered())
	d := &decoder{
		Reader: bufio.NewReaderSize(io.MultiReader(bytes.NewReader(head), c), bufferSize),
		old:    admitted.old, memory: account{budget: s.store.budget},
	}
	c.resume, c.stop = iter.Pull(func(yield func(struct{}) bool) {
		c.yield = yield
		s.answer(c.client, d, c.peer)
	})
}

// transfer reads or writes, and returns -1 with an error. As it cannot block it does not tell the scheduler,
// which would keep handing the loop's processor to another thread.
func (c *connection) transfer(call uintptr, data []byte) (int, unix.Errno) {
	n, _, err := unix.RawSyscall(call, uintptr(c.fd), uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)))
	return int(n), err
}

// Read is for the coroutine.
func (c *connection) Read(into []byte) (int, error) {
	for c.readable || c.yield(struct{}{}) {
		c.readable = false
		switch n, err := c.transfer(unix.SYS_READ, into); {
		case n > 0:
			return n, nil
		case err != unix.EAGAIN:
			return 0, io.EOF
		}
	}
	return 0, net.ErrClosed
}

// flush writes what it can of the replies, and reports whether that was all. If the client has
// gone they are dropped, and its requests still count: a process may send a set and exit.
func (c *connection) flush() bool {
	replies := c.client.replies
	if len(replies) == 0 {
		return true
	}
	n, err := c.transfer(unix.SYS_WRITE, replies[c.sent:])
	if c.sent += max(n, 0); err == unix.EAGAIN || err == 0 && c.sent < len(replies) {
		return false
	}
	if c.sent, c.client.replies = 0, nil; cap(replies) <= bufferSize {
		c.client.replies = replies[:0]
	}
	c.client.unsent.settle()
	return true
}
