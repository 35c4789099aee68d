package console

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/term"
)

const (
	// maxQueued is how much output waits in memory for a reader, beyond which the oldest is dropped.
	maxQueued = 32 << 20
	// maxPiece is the size of a write, which is small so that a slow reader's
	// progress can be seen, and so that a pipe takes it whole. Only a longer line exceeds it.
	maxPiece     = 4 << 10
	maxLinePiece = 64 << 10

	// A reader that takes nothing for workersWait no longer holds up the workers, nor after exitWait the exit.
	workersWait = 5 * time.Second
	exitWait    = 30 * time.Second
	// signalledWait is the longest that each stream can hold up an exit that a signal asked for.
	signalledWait = 2 * time.Second
)

// queue takes output at once, and writes it in order as fast as it is read.
type queue struct {
	mu     sync.Mutex
	pieces []piece
	// size counts the bytes of pieces and of the write that is under way.
	size    int
	dropped int
	// movedAt is when the last write ended, or the first one began. moved is closed when the next ends.
	movedAt time.Time
	moved   chan struct{}
	// closed is set once the reader has gone.
	closed error
}

type piece struct {
	out  io.Writer
	text []byte
}

func newQueue() *queue { return &queue{moved: make(chan struct{})} }

// add never waits. It fails only if the reader has gone.
func (q *queue) add(out io.Writer, text []byte) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed != nil {
		return q.closed
	}
	if q.size == 0 {
		q.movedAt = time.Now()
		go q.write()
	}
	q.size += len(text)
	for len(text) > 0 {
		n, last := nextPiece(text), len(q.pieces)-1
		if last < 0 || q.pieces[last].out != out || len(q.pieces[last].text)+n > maxPiece {
			q.pieces, last = append(q.pieces, piece{out: out}), last+1
		}
		q.pieces[last].text, text = append(q.pieces[last].text, text[:n]...), text[n:]
	}
	// The newest output is kept, since it holds the traceback and the launcher's last message.
	for q.size > maxQueued {
		n := len(q.take().text)
		q.size, q.dropped = q.size-n, q.dropped+n
	}
	return nil
}

// nextPiece returns how much of text to write at once. It cuts between lines,
// since other processes may be writing to the same place.
func nextPiece(text []byte) int {
	if len(text) <= maxPiece {
		return len(text)
	}
	if end := bytes.LastIndexByte(text[:maxPiece], '\n'); end >= 0 {
		return end + 1
	}
	return len(firstLine(text[:min(len(text), maxLinePiece)]))
}

func (q *queue) take() piece {
	first := q.pieces[0]
	q.pieces[0], q.pieces = piece{}, q.pieces[1:]
	return first
}

// write runs for as long as the queue is not empty.
func (q *queue) write() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.size > 0 {
		next, dropped := q.take(), q.dropped
		q.dropped = 0
		q.mu.Unlock()
		if dropped > 0 {
			fmt.Fprintf(next.out, "\n[%d bytes of output were dropped here, because nothing was reading it]\n", dropped)
		}
		_, err := next.out.Write(next.text)
		q.mu.Lock()
		// Any other error, such as a full disk, costs the output and not the job.
		if errors.Is(err, syscall.EPIPE) {
			q.closed = err
		}
		q.size -= len(next.text)
		close(q.moved)
		q.movedAt, q.moved = time.Now(), make(chan struct{})
	}
}

// await returns once no more than size bytes are queued, the reader has taken
// nothing for the time limit, or interrupt is ready. It returns how many are queued.
func (q *queue) await(size int, limit time.Duration, interrupt <-chan struct{}) int {
	for {
		q.mu.Lock()
		queued, left, moved := q.size, limit-time.Since(q.movedAt), q.moved
		q.mu.Unlock()
		if queued <= size || left <= 0 {
			return queued
		}
		select {
		case <-moved:
		case <-time.After(left):
		case <-interrupt:
			return queued
		}
	}
}

// Pace holds a source of output back while a slow reader is far behind, so that
// nothing has to be dropped. It does not wait for a reader that has stalled.
func (s *Stream) Pace(interrupt <-chan struct{}) {
	if s != nil && s.queue != nil {
		s.queue.await(maxQueued/2, workersWait, interrupt)
	}
}

// Flush must be called on the streams of NewPair before the program exits. It
// waits until they are read or stall, and only briefly if a signal asked for the exit.
func Flush(signalled bool, stdout, stderr *Stream) {
	if stdout.queue != stderr.queue {
		if unread := stdout.queue.flush(signalled); unread > 0 {
			fmt.Fprintf(stderr.Writer(), "the last %d bytes of standard output were dropped, because nothing was reading it\n", unread)
		}
	}
	stderr.queue.flush(signalled)
}

func (q *queue) flush(signalled bool) (unread int) {
	limit, hurry := exitWait, make(chan struct{})
	if signalled {
		defer time.AfterFunc(signalledWait, func() { close(hurry) }).Stop()
	} else if term.IsTerminal(int(os.Stdin.Fd())) {
		limit = math.MaxInt64 // someone may be reading in a pager, and can end the wait by quitting it
	}
	return q.await(0, limit, hurry)
}
