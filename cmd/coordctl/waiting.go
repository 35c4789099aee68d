package main

import (
	"context"
	"fmt"
	"time"

	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/show"
)

// longPoll is how long a server may hold one request of a command that waits.
const longPoll = 5 * time.Second

// within limits ctx to a timeout, unless that is 0.
func within(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("gave up after %v", timeout))
}

// showing returns again, but also shows each failure that it accepts.
func showing(line *show.Progress, prefix string, again func(error) bool) func(error) bool {
	return func(err error) bool {
		if !again(err) {
			return false
		}
		line.Set(prefix + err.Error())
		return true
	}
}
