package watch

import (
	"bufio"
	"context"
	"errors"
	"net"
	"sync"
	"time"
)

// request is what the hook's thread is asked for.
type request byte

const (
	// askProgress is for the main thread's stack and the counters. It takes a tenth of a millisecond.
	askProgress request = 'p'
	// askStacks adds the other threads, and the peer of a send or a receive.
	askStacks request = 's'
	// askEntries adds the flight recorder's entries, for which the GIL is held for some 50 ms.
	askEntries request = 'e'
)

const (
	// mostLine bounds a line from a worker, of which the flight recorder's is the longest.
	mostLine = 64 << 20
	// dumpAfter outlasts most of what keeps the GIL in a healthy worker, such as loading a library.
	dumpAfter = 3 * time.Second
	// dumpTime is how long faulthandler's dump, which has no last line, is waited for.
	dumpTime = 100 * time.Millisecond
)

var errGone = errors.New("the interpreter has ended")

// python is the connection to one interpreter's hook/watch.py. Each answer is some lines, and then "end".
type python struct {
	conn net.Conn
	// pid and thread are the kernel's ids of the process and the hook's thread, and main is Python's of the main thread.
	pid, thread int
	main        uint64

	// turn is held from a request until its answer, which may be long after the asker has given up.
	turn    chan struct{}
	answers chan []string
	gone    chan struct{}
	// groups is the latest list, which is sent only when it changes. It belongs to the holder of turn.
	groups  []group
	dumping sync.Mutex

	mu sync.Mutex
	// lines has what has come since the last answer.
	lines []string
	// asked is when the request that awaits its answer was sent, or zero.
	asked time.Time
	// dumped has the stacks that were dumped since then, if any were.
	dumped *sample
}

func newPython(conn net.Conn) *python {
	return &python{conn: conn, pid: peerOf(conn), turn: make(chan struct{}, 1), answers: make(chan []string, 1), gone: make(chan struct{})}
}

// receive reads the answers, until the connection ends.
func (p *python) receive() {
	defer close(p.gone)
	defer p.conn.Close()
	scanner := bufio.NewScanner(p.conn)
	scanner.Buffer(nil, mostLine)
	for scanner.Scan() {
		if line := scanner.Text(); line != "end" {
			p.mu.Lock()
			p.lines = append(p.lines, line)
			p.mu.Unlock()
			continue
		}
		select {
		case p.answers <- p.takeLines():
		default:
			return // nothing was asked
		}
	}
}

func (p *python) takeLines() (lines []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	lines, p.lines = p.lines, nil
	return lines
}

// await returns the next answer.
func (p *python) await() ([]string, error) {
	select {
	case lines := <-p.answers:
		return lines, nil
	case <-p.gone:
		return nil, errGone
	}
}

// ask returns what the interpreter is doing. It cannot answer while it is stopped, or another thread keeps the GIL.
func (p *python) ask(ctx context.Context, r request) (sample, error) {
	select {
	case p.turn <- struct{}{}:
	case <-ctx.Done():
		return sample{}, ctx.Err()
	}
	answered := make(chan sample, 1)
	go func() {
		defer func() { <-p.turn }()
		defer close(answered)
		p.setAsked(time.Now())
		defer p.setAsked(time.Time{})
		_, _ = p.conn.Write([]byte{byte(r)}) // receiving fails too
		if lines, err := p.await(); err == nil {
			s := parse(lines, p.main, p.groups)
			p.groups = s.groups
			answered <- s
		}
	}()
	select {
	case s, ok := <-answered:
		if !ok {
			return s, errGone
		}
		return s, nil
	case <-ctx.Done():
		return sample{}, ctx.Err()
	}
}

func (p *python) setAsked(at time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.asked, p.dumped = at, nil
}

// silence returns for how long a request has gone unanswered.
func (p *python) silence() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.asked.IsZero() {
		return 0
	}
	return time.Since(p.asked)
}

// dump returns the stacks of an interpreter that has long been silent, or nil.
//
// faulthandler reads them without the GIL, which is safe only while they do not change. So
// it is asked once in each silence, and only if the hook's thread is waiting for the GIL.
func (p *python) dump() *sample {
	p.dumping.Lock()
	defer p.dumping.Unlock()
	p.mu.Lock()
	asked, dumped := p.asked, p.dumped
	p.mu.Unlock()
	if dumped != nil || p.silence() < dumpAfter || !signalThread(p.pid, p.thread) {
		return dumped
	}
	time.Sleep(dumpTime)
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := parse(p.lines, p.main, nil); len(s.stack) > 0 && p.asked.Equal(asked) {
		p.dumped = &s
	}
	return p.dumped
}
