package agent

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/internal/workerapi"
	"github.com/rankcoord/rankcoord/internal/workerenv"
)

// confirmTimeout keeps a paused supervisor's updates coming while etcd is away.
const confirmTimeout = time.Second

// conversation is the agent's side of one supervisor's stream.
type conversation struct {
	node       *Node
	supervisor api.Supervisor
	watch      *jobWatch

	report api.Report // the latest
	// taken has the exits of that report that have been passed on.
	taken []api.Exit
	// given is the latest generation that this connection has handed out.
	given       int64
	assignments []api.Assignment

	sent api.Update
	view api.View

	lessons lessons
}

// take records a report, so that it holds even if the agent or the supervisor dies next.
func (c *conversation) take(report api.Report) {
	previous := c.report
	c.report = report
	if report.Start != previous.Start && report.Start.Starting > 0 && !c.supervisor.ReadOnly {
		go c.node.recordStart(etcdstore.Generation{UID: c.supervisor.Job.UID, Number: report.Running}, report.Start)
	}
	previous.Clock, previous.Paused, previous.Start = report.Clock, report.Paused, report.Start
	if c.supervisor.ReadOnly || c.sent.Ack != 0 && reflect.DeepEqual(previous, report) {
		return
	}
	n, id, uid := c.node, c.supervisor.ID, c.supervisor.Job.UID
	n.mu.Lock()
	for _, exit := range report.Exits {
		if h := n.Holdings[uid]; h != nil && !slices.Contains(c.taken, exit) {
			if news, _ := workerapi.CheckExit(h.describe(), &exit); news {
				n.keepExit(h, exit)
			}
		}
	}
	c.taken, n.fitness.stopsWithin = report.Exits, max(n.fitness.stopsWithin, report.StopsWithin)
	switch {
	case report.Seen < c.given && !report.Last:
		// The report has crossed an update, whose workers the supervisor may be about to start.
	case report.Running == 0:
		delete(n.Supervisors, id)
	default:
		localRank := wholeNode
		if known := n.Supervisors[id]; known != nil {
			localRank = known.LocalRank
		} else if c.supervisor.LocalRank != nil {
			localRank = *c.supervisor.LocalRank
		}
		n.Supervisors[id] = &supervisor{UID: uid, Generation: report.Running, LocalRank: localRank, Ranks: report.Ranks, Unkillable: report.Unkillable}
	}
	n.remember()
	n.mu.Unlock()
	n.changed.Notify()
	n.wakeReporter()
	n.awaitSaved()
}

// update works out what the supervisor should be told, and whether that is news.
func (c *conversation) update(ctx context.Context) (update api.Update, news bool) {
	view := c.look()
	var err error
	if view.Assignments, err = c.assign(ctx); err != nil {
		view.Error, _ = errors.AsType[*api.Error](err)
		view.Error = cmp.Or(view.Error, &api.Error{Code: api.CodeInternal, Message: err.Error()})
	} else if len(view.Assignments) > 0 {
		view.Error = nil
	}
	if view.Job != nil && view.Job.UID != cmp.Or(c.supervisor.Job.UID, view.Job.UID) {
		view.Job = nil // the share has overtaken the news of its job
	}
	view.Forecast = c.foresee(ctx, view.Job)

	update = api.Update{Ack: c.report.Clock}
	update.RunFor, update.Pause = c.permit(ctx)
	news = update != c.sent
	c.sent = update
	if !reflect.DeepEqual(view, c.view) {
		c.view, update.View, news = view, &view, true
	}
	return update, news
}

// look returns all of the view but the assignments.
func (c *conversation) look() (view api.View) {
	n, ref := c.node, &c.supervisor.Job
	n.mu.RLock()
	defer n.mu.RUnlock()
	if n.offer.Offer != nil {
		view.Node = n.offer.Name
	}
	if view.Outage = c.watch.outage; view.Outage == nil && n.presence == nil && view.Node != "" {
		view.Outage = &api.Outage{Cause: "the node's lease has lapsed"}
	}
	if h := n.find(*ref); h != nil {
		view.Ended = h.Share.Ended
	}
	view.Undelivered, view.Unfit = n.undelivered(ref.UID), n.unfit()
	if !c.watch.read {
		return view
	}
	if ended := c.watch.ended; ended != nil && ended.UID == ref.UID {
		view.Job = ended
		return view
	}
	var record *model.Job
	if job := c.watch.job; job != nil {
		record = &model.Job{UID: job.UID}
	}
	if err := model.Match(record, *ref); err == nil {
		view.Job = c.watch.job
	} else {
		view.Error, _ = errors.AsType[*api.Error](err)
	}
	return view
}

// assign returns the assignments that the supervisor should be running. From the
// moment that it returns those of a new generation, their workers count as alive.
func (c *conversation) assign(ctx context.Context) ([]api.Assignment, error) {
	n := c.node
	n.mu.RLock()
	h := n.find(c.supervisor.Job)
	live := h != nil && !h.Share.Ended && !n.withholds(h)
	// A supervisor that comes back after its node's workers have finished must not run them again.
	spent := live && (n.failing(h) || c.runsAll() && len(h.Done) > 0)
	n.mu.RUnlock()
	if !live {
		return nil, n.awaitingCheck(c.supervisor.Job)
	}
	generation := h.part.Generation
	isNew := generation > c.report.Seen
	switch {
	case generation == c.given:
		return c.assignments, nil
	case isNew && (spent || c.report.Last):
		return nil, nil
	}

	localRanks, err := c.localRanks(ctx, h.part)
	if err != nil {
		return nil, err
	}
	if isNew && !c.supervisor.ReadOnly {
		if ok, err := c.hold(h, localRanks); !ok {
			return nil, err
		}
	}
	c.supervisor.Job.UID, c.given, c.assignments = h.part.UID, generation, nil
	for _, localRank := range localRanks {
		c.assignments = append(c.assignments, h.part.Assignment(localRank))
		n.Fetched(h.part, localRank)
	}
	return c.assignments, nil
}

func (c *conversation) runsAll() bool {
	return c.supervisor.LocalRank == nil && c.supervisor.WorkerID == ""
}

func (c *conversation) localRanks(ctx context.Context, part *workerenv.Part) (localRanks []int, err error) {
	switch {
	case c.runsAll():
		for localRank := range part.Seat.Ranks {
			localRanks = append(localRanks, localRank)
		}
		return localRanks, nil
	case c.supervisor.WorkerID != "" && c.supervisor.ReadOnly:
		return nil, api.Errorf(api.CodeForbidden, "a worker id needs the worker's token, or the agent's socket")
	case c.supervisor.WorkerID != "":
		localRank, err := c.node.LocalRank(ctx, etcdstore.Generation{UID: part.UID, Number: part.Generation}, part.Seat, c.supervisor.WorkerID)
		return []int{localRank}, err
	default:
		return []int{*c.supervisor.LocalRank}, workerapi.CheckLocalRank(part, *c.supervisor.LocalRank)
	}
}

// hold records that the supervisor has some local ranks of a holding, unless
// another has them, the generation has ended meanwhile, or the node is cut off.
func (c *conversation) hold(h *holding, localRanks []int) (bool, error) {
	n := c.node
	s := &supervisor{UID: h.part.UID, Generation: h.part.Generation, LocalRank: localRanks[0]}
	if c.runsAll() {
		s.LocalRank = wholeNode
	}
	for _, localRank := range localRanks {
		s.Ranks = append(s.Ranks, h.part.Seat.First+localRank)
	}
	defer n.awaitSaved()
	n.mu.Lock()
	defer n.mu.Unlock()
	// A rival's death may have failed the generation since the caller looked.
	if n.Holdings[s.UID] != h || h.Share.Ended || n.failing(h) {
		return false, nil
	}
	// Workers that were started and then paused would have had time to write.
	if n.cutOff(s.UID) {
		return false, api.Errorf(api.CodeWaiting, "this node is out of touch with job %s, and its ranks may have been given to another", h.Share.Job)
	}
	if err := n.rival(c.supervisor.ID, s); err != nil {
		return false, err
	}
	n.Supervisors[c.supervisor.ID] = s
	n.remember()
	return true, nil
}

// permit says for how long the supervisor's workers may run without further word, or that they must not.
//
// The limit is for an agent or a supervisor that freezes. The node's lease, which
// is renewed at least every two fifths of its length, outlasts it; and no rank of
// a job's only node is given away for silence.
//
// Paused workers may have been replaced without this node's knowledge, so they
// resume only on the word of the store, or of most of the job.
func (c *conversation) permit(ctx context.Context) (runFor time.Duration, pause bool) {
	n, uid := c.node, c.supervisor.Job.UID
	n.mu.RLock()
	if h := n.Holdings[uid]; h != nil && h.Share.Nodes > 1 {
		runFor = time.Duration(n.Cluster.FailureTimeout) * 3 / 5
	}
	cutOff, vouched, presence := n.cutOff(uid), n.vouchedFor(uid), n.presence
	n.mu.RUnlock()
	if cutOff || vouched || !c.report.Paused {
		return runFor, cutOff
	}
	if presence == nil {
		return runFor, true
	}
	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	current, _ := presence.Current(ctx, etcdstore.Generation{UID: uid, Number: c.report.Running}) // it is asked again with the next report
	return runFor, !current
}
