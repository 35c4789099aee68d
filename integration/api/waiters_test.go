//go:build linux

package api

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/integration/internal/wire"
)

// openFiles is far below the servers' own limits on waiters, as 4,096 or 20,000 is on many machines.
const openFiles = 256

func TestAFullServerStillAnswers(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t).Under("sh", "-c", fmt.Sprintf(`ulimit -n %d && exec "$@"`, openFiles), "sh").WithCoordinator()
	agent := c.Agent("full", "--simulate", "gpu=1")
	job := c.Form("full", "full", "nodes: 1")
	const nextGeneration = "/v1/jobs/full/assignment?rank=0&after=1&wait=1h"

	c.Run("the coordinator", func(c *rig.Cluster) {
		fill(c, c.Admin(), nextGeneration)
		for _, waits := range []string{"GET " + nextGeneration, "GET /v1/events?job=none&wait=1h", "GET /v1/jobs/full?revision=1000000&wait=1h"} {
			c.Admin().Do(c.T, waits).Expect(503, "waiting")
		}
		for _, needNotWait := range []string{"GET /v1/events?wait=1h", "GET /v1/jobs/full?wait=1h", "GET /v1/jobs/full/ranks", "GET /v1/jobs/full/assignment?rank=0&wait=1h"} {
			c.Admin().Do(c.T, needNotWait).Expect(200, job.UID)
		}
		for _, status := range []int{201, 200} { // a launcher makes its job, and another joins it
			c.Admin().Do(c.T, "POST /v1/jobs/launched/join?wait=30s", `{"nodes": 2}`).Expect(status, "launched")
		}
		c.Agent("late", "--simulate", "gpu=1")
	})
	c.Run("a coordinator whose nodes have most of its files", func(c *rig.Cluster) {
		// Under the limit on waiters alone, these and the waiters would take every file.
		etcd := wire.Decode[api.Cluster](c.Admin().Do(c.T, "GET /v1/cluster")).Etcd.Endpoints[0]
		for range openFiles / 2 {
			conn, err := net.Dial("tcp", strings.TrimPrefix(etcd, "https://"))
			c.Must(err)
			c.T.Cleanup(func() { _ = conn.Close() })
		}
		fill(c, c.Admin(), nextGeneration)
	})
	c.Run("the agent", func(c *rig.Cluster) {
		fill(c, c.Worker(agent), nextGeneration)
		for i := range openFiles { // supervisors are let in beside the waiters, but not without end
			stream, err := agent.Client.Supervise(c.T.Context(), api.Supervisor{Job: api.JobRef{Name: "full"}, ID: fmt.Sprint(i), ReadOnly: true})
			if i > 0 && api.CodeOf(err) == api.CodeUnavailable {
				break
			}
			c.Must(err)
			c.T.Cleanup(func() { _ = stream.Close() })
		}
		c.Worker(agent).Do(c.T, "GET /healthz").Expect(200)
	})
}

// fill sends requests that wait until the server refuses one, and checks after each that it
// is still healthy. They offer HTTP/2, as curl does, and stay until the test ends.
func fill(c *rig.Cluster, server wire.Caller, path string) {
	transport := &http.Transport{TLSClientConfig: server.TLS.Clone(), ForceAttemptHTTP2: true}
	answered := make(chan string, openFiles)
	for sent := 0; sent < openFiles*7/8 && len(answered) == 0; sent++ {
		written := make(chan struct{})
		wrote := sync.OnceFunc(func() { close(written) })
		ctx := httptrace.WithClientTrace(c.T.Context(), &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { wrote() }})
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, server.URL+path, nil)
		c.Must(err)
		req.Header.Set("Authorization", "Bearer "+server.Token)
		go func() {
			defer wrote()
			resp, err := transport.RoundTrip(req)
			if err != nil {
				answered <- err.Error()
				return
			}
			defer resp.Body.Close()
			body, _ := io.ReadAll(resp.Body)
			answered <- resp.Status + string(body)
		}()
		<-written
		server.As("").Do(c.T, "GET /healthz").Expect(200)
	}
	select {
	case answer := <-answered:
		c.Contains(answer, "503", "waiting", "ulimit -Hn")
	case <-time.After(rig.Patience):
		c.T.Fatal("no request was refused")
	}
	server.As("").Do(c.T, "GET /healthz").Expect(200)
	server.As("").Do(c.T, "GET /readyz").Expect(200)
}
