//go:build linux

package tcpstore

import (
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/internal/ports"
	. "github.com/rankcoord/rankcoord/launcher/tcpstore/storetest" //nolint:revive // requests then read as the protocol's table does
)

// fixture is a server on a port that is held as an agent holds it.
type fixture struct {
	*testing.T
	*Server
	address  string
	failures chan int
}

func start(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{T: t, failures: make(chan int, 8)}
	held, err := ports.Hold(ports.Range{})
	f.must(err)
	t.Cleanup(func() { held.Close() })
	f.address = "127.0.0.1:" + strconv.Itoa(held.Port())
	f.Server, err = Listen(Config{
		Hosts: []string{"127.0.0.1"}, Port: held.Port(), Ranks: 4,
		Failed: func(rank int) { f.failures <- rank }, Logger: slog.New(slog.DiscardHandler),
	})
	f.must(err)
	t.Cleanup(f.Close)
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) open(connect func(string) (*Client, error)) *Client {
	f.Helper()
	c, err := connect(f.address)
	f.must(err)
	f.Cleanup(func() { c.Close() })
	return c
}

// expect checks that a client's next bytes are the given fields, or for an Op that byte.
func (f *fixture) expect(c *Client, fields ...any) {
	f.Helper()
	want := Encode(fields...)
	if got := c.Bytes(len(want)); c.Err != nil || string(got) != string(want) {
		f.Fatalf("the reply is %q (%v), want %q", got, c.Err, want)
	}
}

func (f *fixture) expectClosed(c *Client) {
	f.Helper()
	if _, err := io.Copy(io.Discard, c); errors.Is(err, os.ErrDeadlineExceeded) {
		f.Fatal("the connection is still open")
	}
}

// leave returns once the server has seen a client go.
func (f *fixture) leave(c *Client) {
	f.must(c.Conn.(*net.TCPConn).CloseWrite())
	f.expectClosed(c)
}

func TestWaitEndsWithItsLastKeyOrACancel(t *testing.T) {
	f := start(t)
	waiter, setter := f.open(Dial), f.open(Dial)
	waiter.Send(Wait, 3, "/a", "/b", "/a").Sync()
	setter.Send(Set, "/a", "").Sync()
	waiter.Sync()
	setter.Send(Add, "/b", 0)
	f.expect(waiter, Op(ready))

	f.expect(waiter.Send(Wait, 1, "/c", CancelWait, CancelWait), Op(canceled), Op(canceled))
	f.expect(setter.Send(Set, "/c", "late", Get, "/c"), 0, "late")
	waiter.Sync()
	f.must(waiter.Err)
}

func TestPushWakesOneWaiter(t *testing.T) {
	f := start(t)
	first, second, pusher := f.open(Dial), f.open(Dial), f.open(Dial)
	first.Send(Wait, 1, "/q").Sync()
	second.Send(Wait, 1, "/q").Sync()
	pusher.Send(QueuePush, "/q", "item").Sync()
	f.expect(first.Send(QueuePop, "/q"), Op(ready), 1, "item")
	f.expect(second.Send(CancelWait), Op(canceled))
}

func TestWhatAClientSetsAsItExitsIsKept(t *testing.T) {
	f := start(t)
	f.open(Dial).Send(Set, "/last", "words").Close()
	f.expect(f.open(Dial).Send(Wait, 1, "/last"), Op(ready))
}

func TestClientOfPyTorch21(t *testing.T) {
	f := start(t)
	f.expect(f.open(Connect).Send(Add-1, "init/", 1, Set-1, "/k", "v", Get-1, "/k", Delete-1, "/k", CancelWait-1), 1, "v", 1, Op(canceled))
}

func TestBadRequestsCostOnlyTheirConnection(t *testing.T) {
	f := start(t)
	good := f.open(Dial).Send(Set, "/text", "no number")
	good.Sync()
	for _, request := range [][]any{
		{Op(200)}, {Get, longestKey + 1}, {Set, "/k", longestValue + 1}, {Wait, mostKeys + 1}, {MultiSet, -1},
		{Add, "/text", 1}, {Wait, 1, "/never", Wait, 1, "/never"},
	} {
		f.expectClosed(f.open(Dial).Send(request...))
	}
	stranger := f.open(Connect)
	_, _ = io.WriteString(stranger, "GET / HTTP/1.1\r\n\r\n")
	f.expectClosed(stranger)
	f.expect(good.Send(Get, "/text"), "no number")
}

func TestMemoryIsBounded(t *testing.T) {
	f := start(t)
	f.store.budget.limit = 1 << 20
	large := strings.Repeat("x", 100<<10)
	good := f.open(Dial).Send(Set, "/large", large)
	good.Sync()
	before := f.store.budget.used.Load()

	manyKeys := func(op Op, key string) []any {
		fields := []any{op, 2000}
		for range 2000 {
			fields = append(fields, key)
		}
		return fields
	}
	for _, request := range [][]any{
		{Set, "/k", strings.Repeat(large, 20)}, manyKeys(MultiGet, "/large"), manyKeys(Wait, "/"+large[:200]),
	} {
		f.expectClosed(f.open(Dial).Send(request...))
		if used := f.store.budget.used.Load(); used != before {
			t.Errorf("a refused request of type %d has left %d bytes in use", request[0], used-before)
		}
	}
	for _, op := range []Op{Append, QueuePush} {
		greedy := f.open(Dial)
		for range 20 {
			greedy.Send(op, "/grows", large)
		}
		f.expectClosed(greedy)
		good.Send(Delete, "/grows").Number()
	}
	f.expect(good.Send(Check, 1, "/large"), Op(ready))
}

func TestAClientThatDoesNotReadHoldsUpNobody(t *testing.T) {
	f := start(t)
	large := strings.Repeat("x", longestValue)
	slow := f.open(Dial).Send(Set, "/large", large, Wait, 1, "/go", MultiGet, 3, "/large", "/large", "/large")
	f.expect(slow, len(large))
	f.expect(f.open(Dial).Send(Set, "/go", "", Check, 1, "/go"), Op(ready))
	slow.Bytes(len(large))
	f.expect(slow, large, large, Op(ready))
}

func TestNCCLErrorIsToldOnce(t *testing.T) {
	f := start(t)
	c := f.open(Dial)
	for _, value := range []string{"1", "\x04\x00\x00\x00", "\x02\x00\x00\x00", "\x03\x00\x00\x00"} {
		c.Send(Set, failureKey, value)
	}
	f.expect(c.Send(Check, 1, failureKey), Op(ready))
	if rank := <-f.failures; rank != 2 || len(f.failures) > 0 {
		t.Errorf("rank %d and %d more were reported, want only rank 2", rank, len(f.failures))
	}
}

func TestCloseFreesThePortAndItsClients(t *testing.T) {
	f := start(t)
	waiter := f.open(Dial).Send(Wait, 1, "/never")
	f.Close()
	f.expectClosed(waiter)
	l, err := net.Listen("tcp", f.address)
	f.must(err)
	l.Close()
}
