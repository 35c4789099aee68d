//go:build linux && bench

package bench

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/bench/internal/report"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

const (
	assignmentPath = "/v1/jobs/served/assignment?local_rank=3"
	askers         = 8
)

// serve compares the rate of an agent's answers with that of a handler that does nothing but send them.
func (s *suite) serve(t *testing.T) {
	_, agent := s.startServingAgent(t)
	body, err := get(t, "", "http://"+agent.Addr+assignmentPath)
	rig.Must(t, err)
	bare := rig.Addr(t)
	startRole(t, rig.Env(t), bareHandler, bare, string(body))
	rig.Eventually(t, "the bare handler", func() error {
		_, err := get(t, "", "http://"+bare)
		return err
	})

	span := s.span(2 * time.Second)
	var product, baseline []float64
	for i := range s.repeats {
		baseline = append(baseline, answerRate(t, bare, len(body), span))
		product = append(product, answerRate(t, agent.Addr, len(body), span))
		t.Logf("%.0f a second, and %.0f from the bare handler", product[i], baseline[i])
	}
	s.Add(report.Row{
		What:   fmt.Sprintf("Assignments served each second by an agent (median of %d × %v)", s.repeats, span),
		Figure: report.Count(report.Median(product)), Baseline: report.Count(report.Median(baseline)), Goal: report.RatioAtLeast(0.7),
	})
	s.Note("Serving: a real coord-agent, and a bare net/http handler in a process of its own, send the same %v to %d kept-alive connections. "+
		"The client runs on the same cores.", report.Bytes(float64(len(body))), askers)
}

// startServingAgent starts a real agent with 8 GPUs, and returns once a worker has been given its part in a job.
func (s *suite) startServingAgent(t *testing.T) (*coordd, *rig.Server) {
	c := s.startCoordd(t, rig.NewCluster(t))
	agent := c.cluster.Agent("node0", "--simulate", "gpu=8")
	c.submit(api.JobSpec{Name: "served", Nodes: 1})
	agent.Fetch(api.Worker{Job: api.JobRef{Name: "served"}, LocalRank: 3})
	c.settle()
	return c, agent
}

func answerRate(t *testing.T, addr string, length int, span time.Duration) float64 {
	var answers atomic.Int64
	var group errgroup.Group
	began := time.Now()
	for range askers {
		group.Go(func() error {
			n, err := askUntil(began.Add(span), addr, length)
			answers.Add(n)
			return err
		})
	}
	rig.Must(t, group.Wait())
	return float64(answers.Load()) / time.Since(began).Seconds()
}

// askUntil does without http.Client, whose own cost would hide the difference between two servers.
func askUntil(end time.Time, addr string, length int) (answers int64, err error) {
	conn, err := net.DialTimeout("tcp", addr, rig.Patience)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	if err := conn.SetDeadline(end.Add(rig.Patience)); err != nil {
		return 0, err
	}
	request, reader := fmt.Appendf(nil, "GET %s HTTP/1.1\r\nHost: %s\r\n\r\n", assignmentPath, addr), bufio.NewReader(conn)
	for ; time.Now().Before(end); answers++ {
		if _, err := conn.Write(request); err != nil {
			return 0, err
		}
		response, err := http.ReadResponse(reader, nil)
		if err != nil {
			return 0, err
		}
		n, err := io.Copy(io.Discard, response.Body)
		_ = response.Body.Close() // it has been read to its end
		if err != nil {
			return 0, err
		}
		if response.StatusCode != http.StatusOK || n != int64(length) {
			return 0, fmt.Errorf("%s answered %s with %d bytes, where an assignment has %d", addr, response.Status, n, length)
		}
	}
	return answers, nil
}
