package agent

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/httpserve"
	"github.com/rankcoord/rankcoord/internal/workerapi"
)

// openStream turns a request into a supervisor's stream. The reader's GET opens one whose reports are not recorded.
func (a *agent) openStream(w http.ResponseWriter, r *http.Request) error {
	q := httpserve.ParseQuery(r, "uid", "supervisor", "local_rank", "worker")
	s := api.Supervisor{ID: q.String("supervisor"), WorkerID: q.String("worker"), ReadOnly: r.Method != http.MethodPost}
	if localRank, given := q.Int("local_rank"); given {
		s.LocalRank = &localRank
	}
	var err error
	if s.Job, err = workerapi.JobRef(r, q); err != nil {
		return err
	}
	if s.ID == "" || !strings.EqualFold(r.Header.Get("Upgrade"), api.StreamProtocol) {
		return api.Errorf(api.CodeInvalid, "give supervisor=ID and the header `Upgrade: %s`, as `coordctl work` does", api.StreamProtocol)
	}
	if err := workerapi.CheckWorkerID(s.WorkerID); err != nil {
		return err
	}
	w.Header().Set("Connection", "Upgrade")
	w.Header().Set("Upgrade", api.StreamProtocol)
	w.WriteHeader(http.StatusSwitchingProtocols)
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	a.node.ServeStream(r.Context(), s, conn)
	return nil
}

// ServeStream takes a supervisor's reports and keeps it up to date, until ctx ends or conn breaks. It closes conn.
func (n *Node) ServeStream(ctx context.Context, s api.Supervisor, conn io.ReadWriteCloser) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer n.attach(&s)()
	watch, release := n.watchJob(s.Job.Name)
	defer release()

	reports := make(chan api.Report)
	go func() {
		defer close(reports)
		receiveReports(ctx, conn, reports)
	}()
	c := &conversation{node: n, supervisor: s, watch: watch}
	updates, relay := json.NewEncoder(conn), c.newRelay(ctx)
	var changed <-chan struct{} // nothing is said before the first report
	var retry <-chan time.Time
	for {
		select {
		case report, open := <-reports:
			if !open {
				return
			}
			if report.Answer != nil {
				relay.post(c.supervisor.Job.UID, c.view.Node, *report.Answer)
				continue
			}
			if report.Lesson != nil {
				c.teach(ctx, *report.Lesson)
				continue
			}
			c.take(report)
		case question := <-relay.questions:
			if question.UID == c.supervisor.Job.UID {
				_ = updates.Encode(api.Update{Question: question})
			}
			continue
		case <-changed:
		case <-retry:
		}
		changed, retry = n.changed.Next(), nil
		update, news := c.update(ctx)
		if c.view.Error != nil && c.view.Error.Code == api.CodeUnavailable {
			retry = time.After(unsettledInterval)
		}
		if news {
			_ = updates.Encode(update) // a broken connection ends the reports too, after those that it still holds
		}
	}
}

func receiveReports(ctx context.Context, conn io.Reader, reports chan<- api.Report) {
	// Each of a node's workers may have failed, with 8 KiB of output.
	limited := &io.LimitedReader{R: conn}
	for decoder := json.NewDecoder(limited); ; {
		limited.N = 32 * api.MaxBodyBytes
		var report api.Report
		if decoder.Decode(&report) != nil {
			return
		}
		select {
		case reports <- report:
		case <-ctx.Done():
			return
		}
	}
}
