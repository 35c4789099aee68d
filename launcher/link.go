package launcher

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/await"
)

// link keeps a stream to the agent open, through the agent's restarts. Each
// report is whole, so a new stream needs only the latest, and sending never waits.
type link struct {
	news chan news
	// answerers is by topic, and answers has what they have said.
	answerers map[string]Answerer
	answers   chan *api.Answer

	mu      sync.Mutex
	uid     string
	report  api.Report
	changed await.Broadcast
	// lesson is the latest, which each stream carries once.
	lesson atomic.Pointer[api.Lesson]
}

// news is an update from the agent, or the error that has cut the supervisor off from it.
type news struct {
	api.Update
	err error
}

func (l *link) send(uid string, report api.Report) {
	l.mu.Lock()
	l.uid, l.report = uid, report
	l.mu.Unlock()
	l.changed.Notify()
}

func (l *link) teach(lesson *api.Lesson) {
	l.lesson.Store(lesson)
	l.changed.Notify()
}

func (l *link) latest() (uid string, report api.Report) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.uid, l.report
}

// run returns when ctx ends. It is for the supervisor to say which errors are final.
func (l *link) run(ctx context.Context, connect func(context.Context, string) (*api.Stream, error)) {
	tell := func(n news) {
		select {
		case l.news <- n:
		case <-ctx.Done():
		}
	}
	_ = await.Eagerly.Until(ctx, func() error {
		uid, _ := l.latest()
		stream, err := connect(ctx, uid)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		context.AfterFunc(ctx, func() { _ = stream.Close() })
		go l.keepSending(ctx, stream)
		for {
			update, err := stream.Receive()
			if err != nil {
				return fmt.Errorf("the agent has closed its stream: %w", err)
			}
			if update.Question != nil {
				go l.answer(ctx, update.Question)
				continue
			}
			tell(news{Update: update})
		}
	}, func(err error) bool {
		tell(news{err: err})
		return true
	})
}

func (l *link) keepSending(ctx context.Context, stream *api.Stream) {
	for taught := (*api.Lesson)(nil); ; {
		changed := l.changed.Next()
		if _, report := l.latest(); stream.Send(report) != nil {
			return // receiving fails too
		}
		if lesson := l.lesson.Load(); lesson != taught {
			taught, _ = lesson, stream.Send(api.Report{Lesson: lesson})
		}
		for current := true; current; {
			select {
			case answer := <-l.answers:
				_ = stream.Send(api.Report{Answer: answer})
			case <-changed:
				current = false
			case <-ctx.Done():
				return
			}
		}
	}
}
