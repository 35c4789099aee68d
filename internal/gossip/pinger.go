package gossip

import (
	"container/list"
	"context"
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/rankcoord/rankcoord/internal/model"
)

const (
	// relayCount is how many other targets pass on each round of a ping.
	relayCount = 3
	// queueLimit is how many of a queue's pings may be under way.
	queueLimit = 512
)

// A Pinger keeps pinging the targets that it tracks, for one term of
// leadership. Its methods are safe for concurrent use, before, during and after
// Run, and only Run waits for the network.
type Pinger struct {
	endpoint      *Endpoint
	changed, wake chan struct{}

	mu          sync.RWMutex
	targets     map[string]*tracked
	urgentNames map[string]bool
	// news has the names whose Reach has changed since TakeNews.
	news map[string]bool
	// The queues are apart so that no amount of routine work delays an urgent ping.
	urgent, routine queue
	// The targets whose latest ping was answered, by whether that was direct.
	direct, indirect map[*tracked]bool
}

// tracked is one life of a target at one address.
type tracked struct {
	Target
	model.Sighting
	life string
	// timer queues the next ping. There is none until the first has finished.
	timer *time.Timer
}

// A queue holds the targets that are due.
type queue struct {
	list.List
	headStart time.Duration
	underWay  int
}

// Pinger returns a new pinger that sends from e. It knows nothing of earlier ones.
func (e *Endpoint) Pinger() *Pinger {
	return &Pinger{
		endpoint: e, changed: make(chan struct{}, 1), wake: make(chan struct{}, 1),
		targets: map[string]*tracked{}, news: map[string]bool{}, direct: map[*tracked]bool{}, indirect: map[*tracked]bool{},
		urgent: queue{headStart: 5 * time.Millisecond}, routine: queue{headStart: 100 * time.Millisecond},
	}
}

// Run pings until ctx ends or the endpoint is closed. Call it once.
func (p *Pinger) Run(ctx context.Context) {
	var pinging sync.WaitGroup
	defer pinging.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer context.AfterFunc(p.endpoint.ctx, cancel)()
	defer cancel()
	for ctx.Err() == nil {
		p.mu.Lock()
		for _, q := range []*queue{&p.urgent, &p.routine} {
			for ; q.Len() > 0 && q.underWay < queueLimit; q.underWay++ {
				t := q.Remove(q.Front()).(*tracked)
				pinging.Go(func() { p.ping(ctx, t, q) })
			}
		}
		p.mu.Unlock()
		select {
		case <-p.wake:
		case <-ctx.Done():
		}
	}
}

// Track has name pinged at addr, at once and from then on. life tells one
// process of that name from the next. Repeating a call changes nothing; a new
// address or life starts again from Unasked.
func (p *Pinger) Track(name string, addr netip.AddrPort, life string) {
	defer p.lock()()
	target := Target{Name: name, Addr: unmap(addr)}
	if t := p.targets[name]; t == nil || t.Target != target || t.life != life {
		p.forget(name)
		t = &tracked{Target: target, life: life, Sighting: model.Sighting{Since: time.Now()}}
		p.targets[name] = t
		p.queueOf(t).PushFront(t)
	}
}

// Forget undoes Track.
func (p *Pinger) Forget(name string) {
	defer p.lock()()
	p.forget(name)
}

// SetUrgent replaces the set of names on which a decision waits. A name that
// enters the set gets a new ping at once, even if one is under way, and more of
// them several times a second. It may be tracked before or afterwards.
func (p *Pinger) SetUrgent(names []string) {
	defer p.lock()()
	before := p.urgentNames
	p.urgentNames = make(map[string]bool, len(names))
	for _, name := range names {
		if t := p.targets[name]; t != nil && !before[name] && !p.urgentNames[name] {
			p.urgent.PushFront(t)
		}
		p.urgentNames[name] = true
	}
}

// Sighting returns what is known of name: the zero value if it is not tracked.
func (p *Pinger) Sighting(name string) model.Sighting {
	p.mu.RLock()
	defer p.mu.RUnlock()
	if t := p.targets[name]; t != nil {
		return t.Sighting
	}
	return model.Sighting{}
}

// Changed receives a value after some target's Reach has changed or an urgent
// ping has finished. One value may stand for many such events.
func (p *Pinger) Changed() <-chan struct{} { return p.changed }

// TakeNews returns the names whose Reach has changed since the last call.
func (p *Pinger) TakeNews() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer clear(p.news)
	return slices.Collect(maps.Keys(p.news))
}

// lock locks p for a change, which Run then looks at.
func (p *Pinger) lock() (unlock func()) {
	p.mu.Lock()
	return func() {
		p.mu.Unlock()
		trySend(p.wake, struct{}{})
	}
}

func (p *Pinger) forget(name string) {
	t := p.targets[name]
	delete(p.targets, name)
	delete(p.direct, t)
	delete(p.indirect, t)
	if t != nil && t.timer != nil {
		t.timer.Stop()
	}
}

func (p *Pinger) queueOf(t *tracked) *queue {
	if p.urgentNames[t.Name] {
		return &p.urgent
	}
	return &p.routine
}

func (p *Pinger) ping(ctx context.Context, t *tracked, q *queue) {
	began := time.Now()
	reply := p.endpoint.ping(ctx, ping{
		Target: t.Target, headStart: q.headStart, rounds: leaderRounds, relays: func() []netip.AddrPort { return p.relaysFor(t) },
	})
	defer p.lock()()
	q.underWay--
	// A reply about an earlier life, or one that a later ping has overtaken, says nothing new.
	if reply.Reach == model.Unasked || p.targets[t.Name] != t || began.Before(t.At) {
		return
	}
	changed := t.Reach != reply.Reach
	if changed {
		t.Reach, t.Since, p.news[t.Name] = reply.Reach, time.Now(), true
	}
	t.At, t.Worked = began, t.Worked || reply.Reach == model.Answers
	if changed || p.urgentNames[t.Name] {
		trySend(p.changed, struct{}{})
	}
	delete(p.direct, t)
	delete(p.indirect, t)
	if reply.direct {
		p.direct[t] = true
	} else if reply.Reach == model.Answers {
		p.indirect[t] = true
	}
	p.schedule(t)
}

// schedule sets the timer for t's next ping.
func (p *Pinger) schedule(t *tracked) {
	pace := routinePace(t.Sighting, time.Now(), len(p.targets))
	if p.urgentNames[t.Name] {
		pace = urgentPace(t.Sighting, time.Now(), len(p.urgentNames))
	} else if pace > unansweredInterval {
		// A new leader pings everyone together. This spreads a large cluster's later pings out.
		pace = pace/2 + rand.N(pace)
	}
	if t.timer != nil {
		t.timer.Stop()
	}
	t.timer = time.AfterFunc(time.Until(t.At.Add(pace)), func() {
		defer p.lock()()
		p.queueOf(t).PushBack(t)
	})
}

// relaysFor picks targets to ping t through, as a map's order falls. One that
// answered indirectly is a poor choice but better than none: its datagram may
// just have lost the race.
func (p *Pinger) relaysFor(t *tracked) (relays []netip.AddrPort) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	for _, candidates := range []map[*tracked]bool{p.direct, p.indirect} {
		for relay := range candidates {
			if len(relays) == relayCount {
				return relays
			}
			if relay != t {
				relays = append(relays, relay.Addr)
			}
		}
	}
	return relays
}
