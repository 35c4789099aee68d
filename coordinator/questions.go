package coordinator

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/httpserve"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/internal/workerapi"
)

const (
	// mostQuestions bounds the questions that one coordinator has open.
	mostQuestions = 32
	// defaultWithin leaves a client, which waits 8 s, the time to hear who has not answered.
	defaultWithin = 4 * time.Second
	// unsupervisedWithin is for nodes that have never had a supervisor. Only one that has just come could answer.
	unsupervisedWithin = 250 * time.Millisecond
)

// question is something to ask of a job's supervisors. A coordinator cannot dial
// a node, so the question goes out through etcd, and each node posts its answer.
type question struct {
	job   api.JobRef // with its uid
	nodes []string   // by name
	topic string
	args  any
	// within is how long to wait for the answers; 0 is defaultWithin.
	within time.Duration
}

// questions has a coordinator's open questions, and its ways to the other coordinators.
type questions struct {
	mu    sync.Mutex
	open  map[string]*openQuestion // by id
	peers map[string]*api.Client   // by name
}

type openQuestion struct {
	answers chan api.Answer
	closed  <-chan struct{}
}

// ask calls each with one answer after another, as they come, so that the caller
// keeps only what it needs. It returns once all the nodes have answered or the
// time is up, and says of each node that gave no answer why.
func ask[T any](ctx context.Context, s *Server, q question, each func(node string, answer T)) (missing map[string]string, err error) {
	sent := api.Question{ID: etcdstore.NewID(), Asker: s.name, UID: q.job.UID, Topic: q.topic, Within: api.Duration(cmp.Or(q.within, defaultWithin))}
	if len(q.nodes) == 1 {
		sent.Node = q.nodes[0]
	}
	if sent.Args, err = json.Marshal(q.args); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(sent.Within))
	defer cancel()
	answers, err := s.questions.add(ctx, sent.ID)
	if err != nil {
		return nil, err
	}
	if err := s.store.Ask(ctx, q.job.Name, sent); err != nil {
		return nil, err
	}

	missing, awaited := map[string]string{}, map[string]bool{}
	for _, node := range q.nodes {
		missing[node], awaited[node] = "no `coordctl run` or `coordctl work` there answered in time", true
	}
	var unlikely <-chan time.Time
	if !s.anySupervised(q) {
		unlikely = time.After(unsupervisedWithin)
	}
	for len(awaited) > 0 {
		select {
		case answer := <-answers:
			if !awaited[answer.Node] {
				continue
			}
			delete(awaited, answer.Node)
			var body T
			if answer.Error != "" || json.Unmarshal(answer.Body, &body) != nil {
				missing[answer.Node] = cmp.Or(answer.Error, "its answer cannot be read")
				continue
			}
			delete(missing, answer.Node)
			each(answer.Node, body)
		case <-unlikely:
			return missing, nil
		case <-ctx.Done():
			return missing, nil
		}
	}
	return missing, nil
}

// anySupervised is false for a question to nodes whose workers are all started by something else, such as Kubernetes.
func (s *Server) anySupervised(q question) (supervised bool) {
	s.mirror.Read(func(state *model.State) {
		job := state.Jobs[q.job.Name]
		supervised = job == nil || job.Launched || slices.ContainsFunc(q.nodes, func(name string) bool {
			n := state.Nodes[name]
			return n == nil || n.Status == nil || n.Status.Supervised
		})
	})
	return supervised
}

// add keeps a question open until ctx ends.
func (qs *questions) add(ctx context.Context, id string) (<-chan api.Answer, error) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if len(qs.open) >= mostQuestions {
		return nil, api.Errorf(api.CodeUnavailable, "this coordinator is already waiting for the answers to %d questions: try again", mostQuestions)
	}
	if qs.open == nil {
		qs.open = map[string]*openQuestion{}
	}
	q := &openQuestion{answers: make(chan api.Answer), closed: ctx.Done()}
	qs.open[id] = q
	context.AfterFunc(ctx, func() {
		qs.mu.Lock()
		defer qs.mu.Unlock()
		delete(qs.open, id)
	})
	return q.answers, nil
}

// deliver drops an answer that comes too late.
func (qs *questions) deliver(answer api.Answer) {
	qs.mu.Lock()
	q := qs.open[answer.ID]
	qs.mu.Unlock()
	if q != nil {
		select {
		case q.answers <- answer:
		case <-q.closed:
		}
	}
}

// peer returns a client of the coordinator with a name, which ends in its address.
func (qs *questions) peer(name, secret string) (client *api.Client, err error) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if qs.peers == nil {
		qs.peers = map[string]*api.Client{}
	}
	if qs.peers[name] == nil {
		qs.peers[name], err = api.NewClient(name[strings.LastIndexByte(name, '@')+1:], api.WithSecret(secret))
	}
	return qs.peers[name], err
}

// takeAnswer passes on an answer that is meant for another coordinator, since a node may be able to reach only this one.
func (s *Server) takeAnswer(w http.ResponseWriter, r *http.Request) error {
	ref, err := workerapi.JobRef(r, httpserve.ParseQuery(r, "uid"))
	if err != nil {
		return err
	}
	body, err := httpserve.ReadBody(w, r)
	if err != nil {
		return err
	}
	var answer api.Answer
	if err := json.Unmarshal(body, &answer); err != nil {
		return api.Errorf(api.CodeInvalid, "the body is not an answer: %v", err)
	}
	var live bool
	s.mirror.Read(func(state *model.State) {
		answer.Asker = cmp.Or(answer.Asker, state.Leader)
		_, live = state.Coordinators[answer.Asker]
	})
	switch {
	case answer.Asker == s.name && answer.Topic == model.TopicProgress:
		s.takeProgress(ref, answer)
	case answer.Asker == s.name:
		s.questions.deliver(answer)
	case live && answer.Via == "":
		answer.Via = s.name
		peer, err := s.questions.peer(answer.Asker, s.cfg.Secret)
		if err == nil {
			err = peer.Answer(r.Context(), ref, answer)
		}
		if err != nil {
			return api.Errorf(api.CodeUnavailable, "cannot pass the answer on to the coordinator %s: %v", answer.Asker, err)
		}
	}
	return httpserve.WriteJSON(w, http.StatusOK, struct{}{})
}

// askable returns a job with the names of its members, or with only that of the member that has a rank.
func (v *view) askable(rank *int) (job api.JobRef, nodes []string, err error) {
	job = api.JobRef{Name: v.job.Spec.Name, UID: v.job.UID}
	switch {
	case rank == nil:
		for _, offer := range v.offers {
			nodes = append(nodes, offer.Name)
		}
		return job, nodes, nil
	case *rank < 0 || *rank >= v.outline.WorldSize:
		return job, nil, api.Errorf(api.CodeInvalid, "job %s has the ranks 0 to %d, and no rank %d", job.Name, v.outline.WorldSize-1, *rank)
	}
	return job, []string{v.offers[v.plan.Holder(*rank)].Name}, nil
}
