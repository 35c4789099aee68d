//go:build linux

package tcpstore

import (
	"bufio"
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	. "github.com/rankcoord/rankcoord/launcher/tcpstore/storetest" //nolint:revive // requests then read as the protocol's table does
)

// FuzzRequests checks that no input breaks a store or loses any of its memory,
// and that it does not matter where a stream is split.
func FuzzRequests(f *testing.F) {
	long := strings.Repeat("k", 2*bufferSize)
	for _, requests := range [][]any{
		{Ping, uint32(7), Set, long, long, CompareSet, "/a", "", "1", Add, "/a", -3, Append, "/a", "x", Get, long, Delete, "/a", CountKeys},
		{Wait, 2, "/a", "/b", MultiSet, 2, "/a", "1", "/b", "", MultiGet, 2, "/b", "/c", Check, 0, CancelWait, ListKeys},
		{Wait, 1, "/q", QueuePush, "/q", "item", QueueLen, "/q", QueuePop, "/q", QueuePop, "/q", Barrier, "/b", 2, Barrier, "/b", 2},
		{Add, arrivalKey, 1, Set, gloo0, "a", Set, gloo0, "b", Wait, 1, gloo1, Get, ncclID},
		{Set, "/k", longestValue},
	} {
		f.Add(append([]byte(greeting), Encode(requests...)...))
	}
	f.Add(Encode(Add-1, arrivalKey, 1, Wait-1, 1, "/k", CancelWait-1))
	f.Fuzz(func(t *testing.T, stream []byte) {
		whole, split := replay(t, bytes.NewReader(stream)), replay(t, iotest.OneByteReader(bytes.NewReader(stream)))
		if whole != split { // the replies themselves may list keys in any order
			t.Errorf("%d bytes of replies, but %d when the requests come byte by byte", whole, split)
		}
	})
}

// replay lets two clients take turns at a stream's requests, and returns the size of their replies.
func replay(t *testing.T, stream io.Reader) (replied int) {
	s := newStore(64 << 10)
	clients := []*client{s.newClient(func() {}), s.newClient(func() {})}
	d := &decoder{Reader: bufio.NewReaderSize(stream, bufferSize), memory: account{budget: s.budget}}
	if d.greets() {
		for turn, r := 0, new(request); d.next(r) == nil && s.apply(clients[turn%2], r) == nil; turn++ {
			if used := s.budget.used.Load(); used > s.budget.limit {
				t.Fatalf("%d bytes are in use", used)
			}
		}
	}
	d.memory.settle()
	for _, c := range clients {
		replied += len(c.replies)
		s.leave(c)
		c.unsent.settle()
	}
	for _, table := range []*table{s.shared, s.newest.table} {
		for key := range table.values {
			table.delete(key)
		}
		for key := range table.queues {
			for table.has(key) {
				table.pop(key)
			}
		}
		if len(table.waiters) > 0 {
			t.Errorf("clients that have left still wait for %v", table.waiters)
		}
	}
	if used := s.budget.used.Load(); used != 0 {
		t.Errorf("an empty store has %d bytes in use", used)
	}
	return replied
}
