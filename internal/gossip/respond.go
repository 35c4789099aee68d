package gossip

import (
	"bytes"
	"net"
	"net/netip"
	"time"

	"github.com/hashicorp/memberlist"
)

// handleDatagram serves one datagram. It never blocks, and does not keep b.
func (e *Endpoint) handleDatagram(from netip.AddrPort, b []byte) error {
	b, label, err := memberlist.RemoveLabelHeaderFromPacket(b)
	if err != nil {
		return err
	}
	if pool, ok := e.pools.Load(label); ok {
		pool.(*transport).deliverPacket(from, b)
		return nil
	}
	msg, err := e.codec.read(bytes.NewReader(b))
	if err != nil {
		return err
	}

	switch viaRelay := msg.Origin.IsValid(); {
	case msg.Kind == kindPing && viaRelay && string(msg.Name) != e.cfg.Name:
		// A private address may mean another machine to the relay than to the
		// leader, so our being here proves nothing about the target.
	case msg.Kind == kindPing && msg.Job != "":
		go func() { e.send(from, e.answer(msg)) }() // the leader's pings must not wait for a report
	case msg.Kind == kindPing:
		e.send(from, e.answer(msg))
	case msg.Kind == kindRelay:
		e.send(msg.Target, message{Kind: kindPing, Nonce: msg.Nonce, Name: msg.Name, Host: msg.Host, Origin: from})
	case msg.Kind == kindAnswer && viaRelay:
		e.send(msg.Origin, message{Kind: kindAnswer, Nonce: msg.Nonce, Name: msg.Name, Relayed: true})
	case msg.Kind == kindAnswer:
		if answers, ok := e.pending.Load(msg.Nonce); ok {
			trySend(answers.(chan message), msg)
		}
	}
	return nil
}

// handleStream serves one connection, and sees to its being closed.
func (e *Endpoint) handleStream(accepted net.Conn) error {
	conn, label, err := memberlist.RemoveLabelHeaderFromStream(accepted)
	if pool, ok := e.pools.Load(label); ok && pool.(*transport).deliverStream(conn) {
		return nil
	}
	defer accepted.Close()
	if err != nil {
		return err
	}
	msg, err := e.codec.read(conn)
	if err == nil && msg.Kind == kindPing {
		_, err = conn.Write(e.codec.seal(e.answer(msg)))
	}
	return err
}

// answer replies under the endpoint's own name, whoever was pinged: that is how
// the sender learns that a port has changed hands.
func (e *Endpoint) answer(ping message) message {
	answer := message{Kind: kindAnswer, Nonce: ping.Nonce, Name: []byte(e.cfg.Name), Origin: ping.Origin}
	switch {
	case string(ping.Name) != e.cfg.Name:
	case ping.Job == "":
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.leader.Pinged = time.Now(); ping.Host != (Target{}) {
			e.leader.Host = ping.Host
		}
	case e.cfg.Report != nil:
		answer.Report = e.cfg.Report(ping.Job)
	}
	return answer
}
