package await

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	longestPause = time.Second
	// A try that lasted this long was a working session, and the next one starts at once.
	session = 30 * time.Second
)

// Pace is how the pauses between tries grow, up to about a second.
type Pace struct {
	first  time.Duration
	growth float64
}

var (
	// Gently suits a server that a whole cluster may be asking at once.
	Gently = Pace{20 * time.Millisecond, 1.5}
	// Slowly suits a server that has said that its queue is full, which takes this long to work off.
	Slowly = Pace{250 * time.Millisecond, 1.5}
	// Eagerly adds about a fiftieth to any wait.
	Eagerly = Pace{10 * time.Millisecond, 1.02}
)

// Until calls try until it succeeds, or fails in a way that again does not
// accept. If ctx ends first, the error has the last failure too.
func (p Pace) Until(ctx context.Context, try func() error, again func(error) bool) error {
	pause := backoff.NewExponentialBackOff()
	pause.InitialInterval, pause.Multiplier, pause.MaxInterval = p.first, p.growth, longestPause
	var last error
	for {
		began := time.Now()
		err := try()
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
		case !again(err):
			return err
		default:
			last = err
		}
		if time.Since(began) > session {
			pause.Reset()
		}
		if Sleep(ctx, pause.NextBackOff()) {
			continue
		}
		if last == nil {
			return context.Cause(ctx)
		}
		return fmt.Errorf("%w: %w", context.Cause(ctx), last)
	}
}

type fatal struct{ error }

// Fatal marks an error that Retry returns instead of trying again.
func Fatal(err error) error { return fatal{err} }

// Retry is Until for a daemon's own loops, which go on unless an error is Fatal.
// It logs a failure when it differs from the one before, or is the first for a while.
func Retry(ctx context.Context, log *slog.Logger, what string, try func() error) error {
	var last string
	var lastAt time.Time
	err := Gently.Until(ctx, try, func(err error) bool {
		if _, stop := errors.AsType[fatal](err); stop {
			return false
		}
		if err.Error() != last || time.Since(lastAt) > session {
			log.Warn(what+" failed; trying again", "error", err.Error())
		}
		last, lastAt = err.Error(), time.Now()
		return true
	})
	if marked, ok := errors.AsType[fatal](err); ok {
		return marked.error
	}
	return err
}
