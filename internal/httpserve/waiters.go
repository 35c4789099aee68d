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
	// files is how many the process may have open.
	files int
}

// NewWaiters returns Waiters that admit up to limit requests, but never so many
// that the listener has no connection left for others, or the process no file.
func NewWaiters(limit int) *Waiters {
	files := fileLimit()
	return &Waiters{slots: make(chan struct{}, min(limit, maxWaiters, files/2)), files: files}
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
	if err := ws.takeSlot(); err != nil {
		w.Header().Set("Connection", "close") // or those refused could fill the listener instead
		return nil, nil, err
	}
	// This fails only for a writer that has no deadline to extend.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(wait + writeTimeout))
	ctx, cancel := context.WithTimeout(r.Context(), wait)
	return ctx, sync.OnceFunc(func() {
		cancel()
		<-ws.slots
	}), nil
}

// takeSlot also leaves the last eighth of the process's files alone, since other
// connections, such as the nodes' to an embedded etcd, may have more than their half.
func (ws *Waiters) takeSlot() error {
	const advice = "try again, and raise the server's limit of %d open files (ulimit -Hn)"
	if hasOpen(ws.files - ws.files/8) {
		return api.Errorf(api.CodeUnavailable, "the server has too few files left for a request that is waiting: "+advice, ws.files)
	}
	select {
	case ws.slots <- struct{}{}:
		return nil
	default:
	}
	if cap(ws.slots) == ws.files/2 {
		return api.Errorf(api.CodeUnavailable, "%d requests are already waiting: "+advice, cap(ws.slots), ws.files)
	}
	return api.Errorf(api.CodeUnavailable, "%d requests are already waiting, which is the limit: try again", cap(ws.slots))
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
