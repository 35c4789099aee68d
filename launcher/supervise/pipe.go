package supervise

import (
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"time"
)

// maxBacklog is the most that Linux lets an ordinary process put in a pipe.
const maxBacklog = 1 << 20

// pipe copies one stream of a worker to its sinks, and remembers how it ended.
type pipe struct {
	reader *os.File
	sinks  []io.WriteCloser
	// asks carries channels to close once the pipe has been emptied. There are
	// two at most: one for the worker's failure and one for the end.
	asks chan chan struct{}
	done chan struct{}

	mu   sync.Mutex
	tail []byte
}

// newPipe returns a pipe and its end for writing.
func newPipe(sinks []io.WriteCloser) (*pipe, *os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	p := &pipe{reader: reader, sinks: sinks, asks: make(chan chan struct{}, 2), done: make(chan struct{})}
	go p.pump()
	return p, writer, nil
}

func (p *pipe) pump() {
	defer close(p.done)
	defer p.reader.Close()
	buffer := make([]byte, 16<<10)
	// Once every sink has failed the pipe is closed, so that the worker learns
	// of it as it would have by writing there itself.
	hadSinks := len(p.sinks) > 0
	for !hadSinks || len(p.sinks) > 0 {
		n, err := p.reader.Read(buffer)
		p.deliver(buffer[:n])
		if errors.Is(err, os.ErrDeadlineExceeded) {
			p.answerAsks(buffer)
		} else if err != nil {
			break
		}
	}
	for _, sink := range p.sinks {
		sink.Close()
	}
}

func (p *pipe) deliver(text []byte) {
	if len(text) == 0 {
		return
	}
	p.mu.Lock()
	p.tail = append(p.tail, text[max(0, len(text)-maxOutput):]...)
	p.tail = slices.Delete(p.tail, 0, max(0, len(p.tail)-maxOutput))
	p.mu.Unlock()

	p.sinks = slices.DeleteFunc(p.sinks, func(sink io.WriteCloser) bool {
		_, err := sink.Write(text)
		return err != nil
	})
}

func (p *pipe) answerAsks(buffer []byte) {
	_ = p.reader.SetReadDeadline(time.Time{})
	for len(p.asks) > 0 {
		answer := <-p.asks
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
}

// catchUp waits until what has been written so far is delivered, and reports
// whether that came before limit. It cannot wait for the end of the pipe,
// which a worker's children may hold open.
func (p *pipe) catchUp(limit <-chan time.Time) bool {
	answer := make(chan struct{})
	p.asks <- answer
	_ = p.reader.SetReadDeadline(time.Now()) // wakes the pump
	select {
	case <-answer:
	case <-p.done:
	case <-limit:
		return false
	}
	return true
}

// close delivers what is left. A nil pipe has nothing left.
func (p *pipe) close() {
	if p == nil {
		return
	}
	p.catchUp(nil)
	p.reader.Close()
	<-p.done
}

func (p *pipe) recent() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return string(p.tail)
}
