package launcher

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

// Answerer answers the coordinators' questions on one topic, with a value that
// JSON can carry. It runs beside the supervisor, and beside other calls of
// itself. ctx ends when the asker stops waiting.
type Answerer func(ctx context.Context, args json.RawMessage) (any, error)

// answer deals with a question away from the supervisor's loop, which a slow answer must not hold up.
func (l *link) answer(ctx context.Context, q *api.Question) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(q.Within))
	defer cancel()
	var body any
	err := fmt.Errorf("its supervisor cannot tell of %s", q.Topic)
	if answerer := l.answerers[q.Topic]; answerer != nil {
		body, err = answerer(ctx, q.Args)
	}
	answer := newAnswer(q.Topic, body, err)
	answer.ID, answer.Asker = q.ID, q.Asker
	select {
	case l.answers <- answer:
	case <-ctx.Done():
	}
}

// pass sends a watcher's reports to the leader, until ctx ends. One that cannot go soon would tell of the past, and is dropped.
func (l *link) pass(ctx context.Context, reports <-chan model.Progress) {
	for {
		select {
		case report := <-reports:
			select {
			case l.answers <- newAnswer(model.TopicProgress, report, nil):
			case <-time.After(time.Second):
			}
		case <-ctx.Done():
			return
		}
	}
}

func newAnswer(topic string, body any, err error) *api.Answer {
	var text []byte
	if err == nil {
		text, err = json.Marshal(body)
	}
	if len(text) > api.MaxAnswerBytes {
		err = fmt.Errorf("its answer has %d bytes, and the limit is %d: ask for less", len(text), api.MaxAnswerBytes)
	}
	if err != nil {
		return &api.Answer{Topic: topic, Error: err.Error()}
	}
	return &api.Answer{Topic: topic, Body: text}
}
