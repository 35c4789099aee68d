package httpserve

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/rankcoord/rankcoord/api"
)

// Waiters bounds how many requests may be blocked at once.
type Waiters struct {
	slots chan struct{}
}

// NewWaiters returns Waiters that admit up to limit requests, but never so
// many that the listener has no connection left for others.
func NewWaiters(limit int) *Waiters {
	return &Waiters{slots: make(chan struct{}, min(limit, maxWaiters))}
}

// Admit lets r block for up to wait, past the server's usual time limit, or
// refuses it because too many requests are blocked already.
//
// ctx ends when the wait is over, the client leaves or the server stops. If
// wait is zero it has already ended, and the request is never refused. Call
// done when the request no longer waits.
func (ws *Waiters) Admit(w http.ResponseWriter, r *http.Request, wait time.Duration) (ctx context.Context, done func(), err error) {
	if wait <= 0 {
		ctx, cancel := context.WithTimeout(r.Context(), 0)
		return ctx, cancel, nil
	}
	select {
	case ws.slots <- struct{}{}:
	default:
		w.Header().Set("Connection", "close") // or those refused could fill the listener instead
		return nil, nil, api.Errorf(api.CodeUnavailable, "%d requests are already waiting, which is the limit: try again", cap(ws.slots))
	}
	// This fails only for a writer that has no deadline to extend.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(wait + writeTimeout))
	ctx, cancel := context.WithTimeout(r.Context(), wait)
	return ctx, sync.OnceFunc(func() {
		cancel()
		<-ws.slots
	}), nil
}

// AllowSlowReader gives the client as long to read a large answer as a request may wait, since it may be
// feeding a pager. It counts as waiting until done is called. If too many are, it has the usual time limit.
func (ws *Waiters) AllowSlowReader(w http.ResponseWriter, r *http.Request) (done func()) {
	_, done, err := ws.Admit(w, r, maxDuration)
	if err != nil {
		return func() {}
	}
	return done
}
