package console

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// reader is a console that calls before ahead of each write.
type reader struct {
	got    bytes.Buffer
	before func() error
}

func (r *reader) Write(p []byte) (int, error) {
	if err := r.before(); err != nil {
		return 0, err
	}
	return r.got.Write(p)
}

// flood writes more numbered lines than the queue holds, as a worker's pump would, and returns them.
func flood(s *Stream) string {
	var all strings.Builder
	w, padding := s.Writer(), strings.Repeat("x", 3000)
	for i := 0; all.Len() < maxQueued*3/2; i++ {
		s.Pace(nil)
		fmt.Fprintln(io.MultiWriter(w, &all), i, padding)
	}
	return all.String()
}

func TestASlowReaderLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := &reader{before: func() error { <-time.After(time.Second); return nil }}
		stdout, stderr := NewPair(slow, io.Discard)
		want := flood(stdout)
		if Flush(false, stdout, stderr); slow.got.String() != want {
			t.Errorf("%d bytes were read, and %d written", slow.got.Len(), len(want))
		}
	})
}

func TestAStalledReaderHoldsNobodyUpAndGetsTheNewest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		resume := make(chan struct{})
		stalled := &reader{before: func() error { <-resume; return nil }}
		var errs bytes.Buffer
		stdout, stderr := NewPair(stalled, &errs)
		start := time.Now()
		want := flood(stdout)
		if took := time.Since(start); took > workersWait {
			t.Errorf("the writer was held for %v", took)
		}
		start = time.Now()
		if Flush(true, stdout, stderr); time.Since(start) > signalledWait || !strings.Contains(errs.String(), "were dropped") {
			t.Errorf("a signalled exit took %v, and said %q", time.Since(start), errs.String())
		}
		if Flush(false, stdout, stderr); time.Since(start) > exitWait {
			t.Errorf("an exit took %v", time.Since(start))
		}

		close(resume)
		synctest.Wait()
		first, rest, _ := strings.Cut(stalled.got.String(), "\n[")
		count, rest, _ := strings.Cut(rest, " ")
		_, last, _ := strings.Cut(rest, "]\n")
		if !strings.HasPrefix(want, first) || !strings.HasSuffix(want, last) || len(last) > maxQueued || count != fmt.Sprint(len(want)-len(first)-len(last)) {
			t.Errorf("of %d bytes, %d came first and %d last, and %s were said to be dropped", len(want), len(first), len(last), count)
		}
	})
}

func TestOnlyAReaderThatHasGoneFailsTheWriter(t *testing.T) {
	for cause, fails := range map[error]bool{syscall.EPIPE: true, syscall.ENOSPC: false, syscall.EIO: false} {
		stdout, stderr := NewPair(&reader{before: func() error { return cause }}, io.Discard)
		fmt.Fprintln(stdout.Writer())
		Flush(false, stdout, stderr)
		if _, err := fmt.Fprintln(stdout.Writer()); (err != nil) != fails {
			t.Errorf("after %v, a write gives %v", cause, err)
		}
	}
}
