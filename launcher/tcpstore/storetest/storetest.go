// Package storetest speaks TCPStore's protocol for tests and benchmarks. It
// shares no code with the server, so that a mistake in one shows in the other.
package storetest

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"time"
)

// Op is a request's type.
type Op byte

// The types of request, in PyTorch's order.
const (
	Validate Op = iota
	Set
	CompareSet
	Get
	Add
	Check
	Wait
	CountKeys
	Delete
	Append
	MultiGet
	MultiSet
	CancelWait
	Ping
	QueuePush
	QueuePop
	QueueLen
	ListKeys
	Barrier
)

// Magic is the field of Validate.
const Magic uint32 = 0x3C85F7CE

// Encode writes fields as the protocol has them. An int is a count or an amount, and a string a key or a value.
func Encode(fields ...any) (wire []byte) {
	for _, field := range fields {
		switch f := field.(type) {
		case Op:
			wire = append(wire, byte(f))
		case uint32:
			wire = binary.LittleEndian.AppendUint32(wire, f)
		case int:
			wire = binary.LittleEndian.AppendUint64(wire, uint64(f))
		case string:
			wire = append(binary.LittleEndian.AppendUint64(wire, uint64(len(f))), f...)
		default:
			panic(fmt.Sprintf("a request has no field of type %T", f))
		}
	}
	return wire
}

// Client is one connection. After its first error, which Err keeps, it reads only zeros.
type Client struct {
	net.Conn
	Err     error
	replies *bufio.Reader
}

// Connect opens a connection, which fails if it is still in use after five minutes, and sends nothing.
func Connect(address string) (*Client, error) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	return &Client{Conn: conn, replies: bufio.NewReaderSize(conn, 256)}, conn.SetDeadline(time.Now().Add(5 * time.Minute))
}

// Dial connects and greets as PyTorch's client does.
func Dial(address string) (*Client, error) {
	c, err := Connect(address)
	if err != nil {
		return nil, err
	}
	c.Send(Validate, Magic).Sync()
	return c, c.Err
}

// Send writes requests.
func (c *Client) Send(fields ...any) *Client {
	if c.Err == nil {
		_, c.Err = c.Write(Encode(fields...))
	}
	return c
}

// Sync returns once the server has applied all that was sent. It is an error if any other reply comes first.
func (c *Client) Sync() {
	const nonce uint32 = 0xA1B2C3D4
	if echo := c.Send(Ping, nonce).Bytes(4); c.Err == nil && binary.LittleEndian.Uint32(echo) != nonce {
		c.Err = fmt.Errorf("the answer to a ping starts with %x", echo)
	}
}

// Bytes reads n bytes of a reply.
func (c *Client) Bytes(n int) []byte {
	data := make([]byte, n)
	if c.Err == nil {
		_, c.Err = io.ReadFull(c.replies, data)
	}
	return data
}

// Byte reads the answer to a check, a wait or a cancel.
func (c *Client) Byte() int { return int(c.Bytes(1)[0]) }

// Number reads a count or a total.
func (c *Client) Number() int { return int(binary.LittleEndian.Uint64(c.Bytes(8))) }

// Text reads a key or a value.
func (c *Client) Text() string { return string(c.Bytes(c.Number())) }
