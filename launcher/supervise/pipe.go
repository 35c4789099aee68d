package supervise

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rankcoord/rankcoord/launcher/console"
)

// maxBacklog is the most that Linux lets an ordinary process put in a pipe.
const maxBacklog = 1 << 20

// colour matches the codes with which Python, among others, paints a traceback on a terminal.
var colour = lazyRegexp(`\x1b\[[\d;]*m`)

// pipe copies one stream of a worker to its sinks, and remembers how it ended.
// A nil pipe stands for a stream that was handed to the worker as it is.
type pipe struct {
	reader, writer *os.File
	sinks          []io.WriteCloser
	// screen is the console among the sinks, if there is one.
	screen *console.Stream
	// asks carries channels to close once the pipe has been emptied, and asked
	// keeps the pump from waiting for the console meanwhile.
	asks  chan chan struct{}
	asked chan struct{}
	// leaving makes the pump return once it has answered.
	leaving atomic.Bool
	done    chan struct{}

	mu   sync.Mutex
	tail tail
}

func newPipe(sinks []io.WriteCloser, screen *console.Stream) (*pipe, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	return startPipe(reader, writer, sinks, screen), nil
}

func startPipe(reader, writer *os.File, sinks []io.WriteCloser, screen *console.Stream) *pipe {
	p := &pipe{
		reader: reader, writer: writer, sinks: sinks, screen: screen,
		asks: make(chan chan struct{}, 4), asked: make(chan struct{}, 1), done: make(chan struct{}),
	}
	go p.pump()
	return p
}

func (p *pipe) pump() {
	defer close(p.done)
	defer func() {
		for _, sink := range p.sinks {
			sink.Close()
		}
	}()
	buffer := make([]byte, 16<<10)
	// Once every sink has failed the pipe is closed, so that the worker learns
	// of it as it would have by writing there itself.
	for hadSinks := len(p.sinks) > 0; !hadSinks || len(p.sinks) > 0; {
		p.screen.Pace(p.asked)
		n, err := p.reader.Read(buffer)
		p.deliver(buffer[:n])
		if errors.Is(err, os.ErrDeadlineExceeded) {
			if last := p.answerAsks(buffer); last {
				return
			}
		} else if err != nil {
			break
		}
	}
	p.reader.Close()
}

func (p *pipe) deliver(text []byte) {
	if len(text) == 0 {
		return
	}
	p.mu.Lock()
	p.tail.add(text, time.Now())
	p.mu.Unlock()

	p.sinks = slices.DeleteFunc(p.sinks, func(sink io.WriteCloser) bool {
		_, err := sink.Write(text)
		return err != nil
	})
}

func (p *pipe) answerAsks(buffer []byte) (last bool) {
	_ = p.reader.SetReadDeadline(time.Time{})
	for len(p.asks) > 0 {
		answer := <-p.asks
		last = p.leaving.Load()
		// The bound is for a descendant that never stops writing.
		for total := 0; total < maxBacklog; {
			n := readNow(p.reader, buffer)
			if n <= 0 {
				break
			}
			p.deliver(buffer[:n])
			total += n
		}
		close(answer)
	}
	return last
}

// catchUp waits until what has been written so far is delivered. It cannot wait
// for the end of the pipe, which a worker's children may hold open.
func (p *pipe) catchUp(ctx context.Context) {
	if p == nil {
		return
	}
	answer := make(chan struct{})
	select {
	case p.asks <- answer:
	case <-p.done:
	case <-ctx.Done():
	}
	_ = p.reader.SetReadDeadline(time.Now()) // wakes the pump
	select {
	case p.asked <- struct{}{}:
	default:
	}
	select {
	case <-answer:
	case <-p.done:
	case <-ctx.Done():
	}
}

// leave delivers what is left and ends the pump. It reports whether the
// reader is still open, and so the caller's to close.
func (p *pipe) leave() (open bool) {
	p.leaving.Store(true)
	p.catchUp(context.Background())
	<-p.done
	_, err := p.reader.Stat()
	return err == nil
}

// recent returns the end of what has been delivered, without its colours.
func (p *pipe) recent() tail {
	if p == nil {
		return tail{}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	recent := p.tail
	recent.text = colour().ReplaceAll(recent.text, nil) // a copy
	return recent
}

// newTerminal is newPipe, but the worker sees a terminal of the given one's size, unless that is nil.
func newTerminal(sinks []io.WriteCloser, screen *console.Stream, terminal *os.File) (*pipe, error) {
	if terminal == nil {
		return newPipe(sinks, screen)
	}
	reader, writer, err := openTerminal()
	if err != nil {
		return newPipe(sinks, screen) // the worker loses only its colours
	}
	p := startPipe(reader, writer, sinks, screen)
	followSize(terminal, reader, p.done)
	return p, nil
}
