package gossip

import (
	"context"
	"crypto/rand"
	"errors"
	"net/netip"
	"time"

	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/internal/ports"
)

const (
	// A ping is sent again in rounds, and its target is Silent after some of
	// them. A peer gives up sooner than the leader does, so that a node finds
	// itself cut off before the leader finds it silent.
	roundTime    = 200 * time.Millisecond
	leaderRounds = 4
	peerRounds   = 3
	// A round that overruns by lateness shows that the sender was starved, and
	// may have an answer waiting unread. It does not count, within maxRounds.
	lateness  = 50 * time.Millisecond
	maxRounds = 25
	// refusalGrace lets an answer overtake a refusal, which may have come from
	// a firewall that rejects only one route.
	refusalGrace = 10 * time.Millisecond
)

// A Reply is how a ping ended. The zero value means that it has not.
type Reply struct {
	Reach model.Reach
	// Report comes with the answer to a peer.
	Report
	direct bool // by datagram and without a relay, so the target could serve as one
}

// A ping says whom to try, and how hard.
type ping struct {
	Target
	job string
	// headStart is how long the first datagram has before every route is tried.
	headStart time.Duration
	rounds    int
	// relays, if set, is called for every round.
	relays func() []netip.AddrPort
}

// PingPeer pings a node on behalf of the job with a uid. It takes 0.65 s to find
// it silent, and returns Unasked if ctx ends first.
func (e *Endpoint) PingPeer(ctx context.Context, peer Target, job string) Reply {
	return e.ping(ctx, ping{Target: peer, job: job, headStart: 50 * time.Millisecond, rounds: peerRounds})
}

func (e *Endpoint) ping(ctx context.Context, p ping) Reply {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	msg := message{Kind: kindPing, Nonce: rand.Text(), Name: []byte(p.Name), Job: p.job}
	if e.cfg.Hosted {
		msg.Host = e.Self()
	}
	in := replies{name: p.Name, datagrams: make(chan message, 1), stream: make(chan Reply, 1)}
	e.pending.Store(msg.Nonce, in.datagrams)
	defer e.pending.Delete(msg.Nonce)

	e.send(p.Addr, msg)
	if reply := in.await(ctx, p.headStart); reply.Reach != model.Unasked || ctx.Err() != nil {
		return reply
	}

	go func() {
		if answer, err := e.exchange(ctx, p.Addr, msg); err == nil {
			in.stream <- in.judge(answer)
		} else if ports.Refused(err) {
			in.stream <- Reply{Reach: model.Refuses}
		}
	}()
	relayed := msg
	relayed.Kind, relayed.Target = kindRelay, p.Addr
	for round, quiet := 0, 0; round < maxRounds && quiet < p.rounds; round++ {
		began := time.Now()
		e.send(p.Addr, msg)
		if p.relays != nil {
			for _, relay := range p.relays() {
				e.send(relay, relayed)
			}
		}
		if reply := in.await(ctx, roundTime); reply.Reach != model.Unasked || ctx.Err() != nil {
			return reply
		}
		if time.Since(began) < roundTime+lateness {
			quiet++
		}
	}
	if e.ctx.Err() != nil {
		return Reply{} // closed sockets make anyone seem silent
	}
	return Reply{Reach: model.Silent}
}

// exchange sends a ping over a connection. Being accepted is no answer: the
// kernel does that for a stopped process too.
func (e *Endpoint) exchange(ctx context.Context, to netip.AddrPort, ping message) (message, error) {
	conn, err := e.dial(ctx, to)
	if err != nil {
		return message{}, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	if _, err := conn.Write(e.codec.seal(ping)); err != nil {
		return message{}, err
	}
	answer, err := e.codec.read(conn)
	if err == nil && (answer.Kind != kindAnswer || answer.Nonce != ping.Nonce) {
		err = errors.New("the reply does not answer the ping")
	}
	return answer, err
}

// replies gathers what comes back for one ping.
type replies struct {
	name      string
	datagrams chan message
	stream    chan Reply
}

func (in replies) judge(answer message) Reply {
	if string(answer.Name) != in.name {
		return Reply{Reach: model.Refuses}
	}
	return Reply{Reach: model.Answers, Report: answer.Report}
}

// await waits up to d for a reply.
func (in replies) await(ctx context.Context, d time.Duration) Reply {
	timer := time.NewTimer(d)
	defer timer.Stop()
	var reply Reply
	for {
		select {
		case answer := <-in.datagrams:
			reply = in.judge(answer)
			reply.direct = reply.Reach == model.Answers && !answer.Relayed
			return reply
		case reply = <-in.stream:
			if reply.Reach == model.Answers {
				return reply
			}
			timer.Reset(refusalGrace)
		case <-timer.C:
			if len(in.datagrams) == 0 {
				return reply
			}
		case <-ctx.Done():
			return Reply{}
		}
	}
}
