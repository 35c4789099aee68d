package coordinator

import (
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"strconv"
	"sync"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/coordinator/internal/progress"
	"github.com/rankcoord/rankcoord/internal/await"
	"github.com/rankcoord/rankcoord/internal/httpserve"
	"github.com/rankcoord/rankcoord/internal/model"
)

// judgePeriod is the shortest rest between two rounds of judging.
const judgePeriod = 100 * time.Millisecond

// monitor turns the nodes' reports on their ranks into findings, for one term of leadership.
// It keeps them in memory alone: each report is whole, so the next leader soon knows as much.
type monitor struct {
	// changed is notified when findings is replaced.
	changed await.Broadcast

	mu sync.Mutex
	// unread has the latest report of each node that has yet to be judged.
	unread   map[api.JobRef]map[string]heardProgress
	findings map[string]progress.Finding // by uid
	// news has the uids of the jobs whose findings have changed since take.
	news []string
}

type heardProgress struct {
	model.Progress
	at time.Time
}

// tracked is a job's running generation.
type tracked struct {
	*progress.Tracker
	generation int64
	members    map[string]bool
}

// takeProgress keeps a report for the monitor, if this coordinator leads.
func (s *Server) takeProgress(job api.JobRef, answer api.Answer) {
	heard, m := heardProgress{at: time.Now()}, s.monitor.Load()
	if m == nil || json.Unmarshal(answer.Body, &heard.Progress) != nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.unread[job] == nil {
		m.unread[job] = map[string]heardProgress{}
	}
	m.unread[job][answer.Node] = heard
}

// startMonitor returns a monitor that works until ctx ends.
func (s *Server) startMonitor(ctx context.Context) *monitor {
	m := &monitor{unread: map[api.JobRef]map[string]heardProgress{}}
	s.monitor.Store(m)
	go func() {
		defer s.monitor.CompareAndSwap(m, nil)
		jobs := map[api.JobRef]*tracked{}
		for rest := judgePeriod; ; {
			select {
			case <-time.After(rest):
			case <-ctx.Done():
				return
			}
			began := time.Now()
			s.judge(ctx, m, jobs)
			rest = max(judgePeriod, 2*time.Since(began))
		}
	}()
	return m
}

// current returns the findings by uid. The map never changes.
func (m *monitor) current() map[string]progress.Finding {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.findings
}

// take is current, but also adds to touched the jobs whose findings have changed since its last call.
func (m *monitor) take(touched *model.Touched) map[string]progress.Finding {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, uid := range m.news {
		touched.Run(uid)
	}
	m.news = nil
	return m.findings
}

// judge brings the findings up to date for the jobs that have reported.
func (s *Server) judge(ctx context.Context, m *monitor, jobs map[api.JobRef]*tracked) {
	m.mu.Lock()
	unread := m.unread
	m.unread = map[api.JobRef]map[string]heardProgress{}
	m.mu.Unlock()

	findings := map[string]progress.Finding{}
	maps.Copy(findings, m.current())
	s.mirror.Read(func(state *model.State) {
		for ref, job := range jobs {
			if head := state.Heads[ref.Name]; head == nil || head.UID != ref.UID || head.Generation != job.generation || head.State.Over() {
				delete(jobs, ref)
				delete(findings, ref.UID)
			}
		}
		for ref := range unread {
			// What was found of a generation that is stopping stays as it is, to explain its failure.
			if run, head := state.Runs[ref.UID], state.Heads[ref.Name]; run == nil || run.Stop != nil || head == nil || head.Ended {
				delete(unread, ref)
			} else if jobs[ref] == nil {
				if view, err := s.view(state, ref); err == nil {
					jobs[ref] = track(view, head)
				}
			}
		}
	})
	for ref, reports := range unread {
		job := jobs[ref]
		if job == nil {
			continue
		}
		for node, heard := range reports {
			if heard.Generation == job.generation && job.members[node] {
				job.Take(heard.at, node, heard.Progress)
			}
		}
		findings[ref.UID] = job.Judge(time.Now())
		if hang := findings[ref.UID].Hang; hang != nil {
			if _, err := s.store.Exit(ctx, ref.UID, s.withLog(ctx, ref, *hang)); err != nil { // the next report brings another try
				s.cfg.Logger.Warn("cannot end a generation that has hung", "name", ref.Name, "cause", err)
			}
		}
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	for ref := range unread {
		if was, is := m.findings[ref.UID], findings[ref.UID]; was.Generation != is.Generation || was.Stall != is.Stall || !reflect.DeepEqual(was.Slow, is.Slow) {
			m.news = append(m.news, ref.UID)
			m.changed.Notify()
		}
	}
	m.findings = findings
}

func track(v *view, head *model.Head) *tracked {
	job := &tracked{generation: head.Generation, members: map[string]bool{}}
	for _, offer := range v.offers {
		job.members[offer.Name] = true
	}
	shown := progress.Finding{Generation: head.Generation, Stall: head.Stall, Slow: head.Slow}
	job.Tracker = progress.NewTracker(progress.NewWorld(head.WorldSize, v.groups), len(job.members), v.job.Spec.HangTimeout, shown)
	return job
}

// A stall and a list of slow ranks are both short, so these labels do not make a scrape grow with the job.
var (
	stallGauge     = httpserve.Gauge("rankcoord_job_stall_seconds", "For how long no rank of a job has advanced in a stall, or 0.", httpserve.JobLabel)
	stalledGauge   = httpserve.Gauge("rankcoord_job_stalled", "Whether a job is stalled, by a culprit that is not merely working.", httpserve.JobLabel)
	culpritGauge   = httpserve.Gauge("rankcoord_job_stall_culprit", "1 for each of the first few culprits of a stall.", httpserve.JobLabel, "rank", "node", "verdict")
	slowRanksGauge = httpserve.Gauge("rankcoord_job_slow_ranks", "Ranks that keep holding a job up.", httpserve.JobLabel)
	slowGauge      = httpserve.Gauge("rankcoord_job_slow_rank_ratio", "How many times as long a slow rank makes a step.", httpserve.JobLabel, "rank", "node")
)

func reportProgress(report httpserve.Report, job api.Job) {
	stall := job.Stall
	report(stalledGauge, httpserve.Bool(stall != nil && stall.Verdict != api.VerdictWorking), job.Name)
	var length time.Duration
	if stall != nil {
		length = time.Since(stall.Since)
		for _, c := range stall.Culprits {
			report(culpritGauge, 1, job.Name, strconv.Itoa(c.Rank), c.Node, string(stall.Verdict))
		}
	}
	report(stallGauge, length.Seconds(), job.Name)
	report(slowRanksGauge, float64(len(job.Slow)), job.Name)
	for _, slow := range job.Slow {
		report(slowGauge, slow.Ratio, job.Name, strconv.Itoa(slow.Rank), slow.Node)
	}
}
