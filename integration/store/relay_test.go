//go:build linux

package store

import (
	"bytes"
	"errors"
	"net"
	"sync"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// etcdRelay stands between a test's etcd and its clients. It can shut them out,
// and hold back one request, which it knows by some text in it.
type etcdRelay struct {
	t            *testing.T
	addr, target string

	mu      sync.Mutex
	shut    bool
	clients []net.Conn
	marker  []byte
	held    []byte
	heldFor net.Conn // the connection to etcd, which stays open
	replies []byte   // on it, since the request was let go
}

func newEtcdRelay(t *testing.T, target string) *etcdRelay {
	listener, err := net.Listen("tcp", rig.Addr(t))
	if err != nil {
		t.Fatal(err)
	}
	r := &etcdRelay{t: t, addr: listener.Addr().String(), target: target}
	t.Cleanup(func() {
		_ = listener.Close()
		r.shutOut()
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.heldFor != nil {
			_ = r.heldFor.Close()
		}
	})
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go r.serve(client)
		}
	}()
	return r
}

func (r *etcdRelay) serve(client net.Conn) {
	defer client.Close()
	r.mu.Lock()
	r.clients = append(r.clients, client)
	shut := r.shut
	r.mu.Unlock()
	if shut {
		return
	}
	etcd, err := net.Dial("tcp", r.target)
	if err != nil {
		return
	}
	go readChunks(etcd, func(reply []byte) {
		if !r.keepReply(etcd, reply) {
			_, _ = client.Write(reply)
		}
	})
	holding := false
	readChunks(client, func(request []byte) {
		if holding = holding || r.hold(etcd, request); !holding {
			_, _ = etcd.Write(request)
		}
	})
	if !holding {
		_ = etcd.Close()
	}
}

func readChunks(conn net.Conn, use func([]byte)) {
	buffer := make([]byte, 1<<20)
	for n, err := conn.Read(buffer); err == nil; n, err = conn.Read(buffer) {
		use(buffer[:n])
	}
}

func (r *etcdRelay) hold(etcd net.Conn, request []byte) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.marker == nil || !bytes.Contains(request, r.marker) {
		return false
	}
	r.marker, r.held, r.heldFor, r.shut = nil, bytes.Clone(request), etcd, true
	return true
}

func (r *etcdRelay) keepReply(etcd net.Conn, reply []byte) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if etcd == r.heldFor {
		r.replies = append(r.replies, reply...)
	}
	return etcd == r.heldFor
}

// shutOut ends every client's connection, and each new one, until letIn.
func (r *etcdRelay) shutOut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, client := range r.clients {
		_ = client.Close()
	}
	r.shut, r.clients = true, nil
}

func (r *etcdRelay) letIn() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.shut = false
}

// holdBack calls provoke, and returns once a request with marker in it has come.
// Its connection then falls silent both ways, and no new one is let in.
func (r *etcdRelay) holdBack(marker string, provoke func() error) {
	r.mu.Lock()
	r.marker = []byte(marker)
	r.mu.Unlock()
	rig.Eventually(r.t, "the cause of a request with "+marker, func() error {
		err := provoke()
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.held != nil {
			return nil // the silence may have swallowed provoke's own reply
		}
		return err
	})
	r.await("a request with "+marker, func() bool { return r.held != nil })
}

// letGo gives etcd the request that was held back. Its client never has the reply.
func (r *etcdRelay) letGo() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.replies = nil
	if _, err := r.heldFor.Write(r.held); err != nil {
		r.t.Fatal(err)
	}
}

func (r *etcdRelay) awaitReply(text string) {
	r.await("a reply with "+text, func() bool { return bytes.Contains(r.replies, []byte(text)) })
}

func (r *etcdRelay) await(what string, come func() bool) {
	r.t.Helper()
	rig.Eventually(r.t, what, func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		if !come() {
			return errors.New("none has come")
		}
		return nil
	})
}
