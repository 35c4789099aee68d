package agent

import (
	"context"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
)

const (
	// mostQuestions is how many questions may wait for one supervisor, and how
	// many of its answers may be on their way. Any more are dropped.
	mostQuestions = 32
	answerLimit   = 5 * time.Second
)

// relay carries the coordinators' questions to one supervisor, and its answers back.
type relay struct {
	node      *Node
	job       string
	questions chan *api.Question
	posting   chan struct{}
}

// newRelay returns a relay that works until ctx ends. Only a supervisor that runs
// all of the node's workers speaks for the node, so another's relay carries nothing.
func (c *conversation) newRelay(ctx context.Context) *relay {
	r := &relay{node: c.node, job: c.supervisor.Job.Name}
	if c.supervisor.ReadOnly || !c.runsAll() {
		return r
	}
	r.questions, r.posting = make(chan *api.Question, mostQuestions), make(chan struct{}, mostQuestions)
	r.node.mu.Lock()
	defer r.node.mu.Unlock()
	c.watch.relays[r] = true
	context.AfterFunc(ctx, func() {
		r.node.mu.Lock()
		defer r.node.mu.Unlock()
		delete(c.watch.relays, r)
	})
	return r
}

// keepListening follows the questions that are put to a job, until ctx ends.
func (n *Node) keepListening(ctx context.Context, job string, w *jobWatch) {
	n.retryWithStore(ctx, func(store *etcdstore.Store, _ string) error {
		return store.WatchQuestions(ctx, job, func(question *api.Question) { n.pose(w, question) })
	})
}

// pose hands a question to the supervisors of its job, if it is meant for this node.
func (n *Node) pose(w *jobWatch, question *api.Question) {
	n.mu.RLock()
	defer n.mu.RUnlock()
	if n.offer.Offer == nil || question.Node != "" && question.Node != n.offer.Name {
		return
	}
	for r := range w.relays {
		select {
		case r.questions <- question:
		default:
		}
	}
}

// post sends an answer on without waiting. One that is lost is missed by the asker, who says so.
func (r *relay) post(uid, node string, answer api.Answer) {
	select {
	case r.posting <- struct{}{}:
	default:
		return
	}
	answer.Node = node
	go func() {
		defer func() { <-r.posting }()
		ctx, cancel := context.WithTimeout(r.node.ctx, answerLimit)
		defer cancel()
		if err := r.node.cfg.Coordinator.Answer(ctx, api.JobRef{Name: r.job, UID: uid}, answer); err != nil {
			r.node.log.Debug("an answer did not reach a coordinator", "job", r.job, "topic", answer.Topic, "cause", err)
		}
	}()
}
