package embedetcd

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"go.uber.org/zap/zapcore"
)

// guard turns a crash of etcd into an error. etcd meets a failed write or bad
// data by logging at Panic or Fatal, on any of its goroutines, which would end
// the process, and a launcher's workers with it.
//
// The guard's context ends at the first crash, with that as its cause. A crashed
// etcd cannot be stopped, since its locks may be held for ever: it is abandoned.
type guard struct {
	context.Context
	trip context.CancelCauseFunc
}

func newGuard() guard {
	ctx, trip := context.WithCancelCause(context.Background())
	return guard{ctx, trip}
}

// OnWrite is what zap calls in place of panicking or exiting. It never returns:
// the code after the call assumes that, and unwinding the goroutine would run
// deferred calls on half-changed state.
func (g guard) OnWrite(entry *zapcore.CheckedEntry, fields []zapcore.Field) {
	cause := errors.New(entry.Message)
	for _, field := range fields {
		if err, ok := field.Interface.(error); ok {
			cause = fmt.Errorf("%w: %w", cause, err)
		}
	}
	g.trip(cause)
	select {}
}

// do runs a call into etcd, unless etcd has crashed, and stops waiting for it if
// etcd does. A panic of the call is a crash too.
func (g guard) do(call func() error) error {
	if g.Err() != nil {
		return context.Cause(g)
	}
	done := make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				g.trip(fmt.Errorf("%v", cause))
			}
		}()
		debug.SetPanicOnFault(true) // a damaged database points outside its memory map
		done <- call()
	}()
	select {
	case err := <-done:
		return err
	case <-g.Done():
		return context.Cause(g)
	}
}
