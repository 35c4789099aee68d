//go:build linux

package tcpstore

import (
	"io"
	"net"
	"slices"
	"testing"

	. "github.com/rankcoord/rankcoord/launcher/tcpstore/storetest" //nolint:revive // requests then read as the protocol's table does
)

func (f *fixture) borrow() *Client {
	loan := f.open(Connect)
	_, err := io.WriteString(loan, borrowRequest)
	f.must(err)
	f.expect(loan, Op(ready))
	return loan
}

func TestPeersThatCameEarlyReachTheBorrower(t *testing.T) {
	f := start(t)
	sent := []string{"", "\x00\x00", "hello"}
	var peers []*Client
	for _, text := range sent {
		peers = append(peers, f.open(Connect))
		_, err := io.WriteString(peers[len(peers)-1], text)
		f.must(err)
	}
	f.borrow()
	l, err := net.Listen("tcp", f.address)
	f.must(err)
	defer l.Close()

	var conns []net.Conn
	for range peers {
		conn, err := l.Accept()
		f.must(err)
		defer conn.Close()
		_, _ = conn.Write(Encode("welcome"))
		conns = append(conns, conn)
	}
	var received []string
	for _, peer := range peers {
		f.expect(peer, "welcome")
		peer.Close()
	}
	for _, conn := range conns {
		text, _ := io.ReadAll(conn)
		received = append(received, string(text))
	}
	if slices.Sort(received); !slices.Equal(received, sent) {
		t.Errorf("the borrower has received %q, want %q", received, sent)
	}
}

func TestTheStoreOutlastsALoan(t *testing.T) {
	f := start(t)
	waiter := f.open(Dial).Send(Wait, 1, "/after")
	loan := f.borrow()
	if _, err := Dial(f.address); err == nil {
		t.Error("the store still listens")
	}
	f.leave(loan)
	f.open(Dial).Send(Set, "/after", "")
	f.expect(waiter, Op(ready))
}

func TestAGuessDoesNotTakeThePortFromPyTorch(t *testing.T) {
	f := start(t)
	ask := func() *Client {
		loan := f.open(Connect)
		_, err := io.WriteString(loan, borrowIfUnused)
		f.must(err)
		return loan
	}
	granted := ask()
	f.expect(granted, Op(ready))
	f.leave(granted)

	f.open(Dial)
	f.expectClosed(ask())
	f.open(Dial)
}

func TestEndpointSortsItsConnections(t *testing.T) {
	f := start(t)
	f.open(Dial).Send(Set, "/k", "v").Sync()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	f.must(err)
	store := f.address
	endpoint := Share(l, func() string { return store })
	f.address = endpoint.Addr().String()

	client, other := f.open(Dial), f.open(Connect)
	f.expect(client.Send(Get, "/k"), "v")
	_, _ = io.WriteString(other, "GET /")
	other.Close()
	conn, err := endpoint.Accept()
	f.must(err)
	defer conn.Close()
	if text, _ := io.ReadAll(conn); string(text) != "GET /" {
		t.Errorf("the coordinator has read %q", text)
	}
	f.must(endpoint.Close())
	f.expectClosed(client)
}
