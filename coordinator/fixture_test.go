package coordinator

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/model"
)

// fixture is a coordinator in the test's process. Its nodes are records that the test writes.
type fixture struct {
	*Server
	t      *testing.T
	client *api.Client
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{t: t}
	var err error
	f.Server, err = Start(t.Context(), Config{Listen: "127.0.0.1:0", Ephemeral: true, FailureTimeout: time.Minute})
	f.must(err)
	t.Cleanup(f.Close)
	f.client, err = api.NewClient(f.Addr().String())
	f.must(err)
	t.Cleanup(f.client.Close)
	return f
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// testNode is a registered node with two cores, no devices and no gossip.
type testNode struct {
	*etcdstore.Presence
	report etcdstore.Report
}

func (f *fixture) register(name string, launcher *model.Launcher) *testNode {
	f.t.Helper()
	offer := etcdstore.Seal(&model.Offer{Name: name, BootID: name, Address: "127.0.0.1", Cores: 2, Launcher: launcher})
	status := model.Status{Offer: offer.Hash, Ports: []model.Port{{Number: 1, Token: 1}, {Number: 2, Token: 2}}}
	presence, inbox, err := f.store.Register(f.t.Context(), etcdstore.Registration{
		StoreID: f.storeID, Instance: etcdstore.NewID(), TTL: time.Hour, Offer: offer, Status: status,
	})
	f.must(err)
	inbox.Close()
	return &testNode{presence, etcdstore.Report{Offer: offer, Status: status}}
}

// expect sends a request, such as "PUT /v1/jobs/j BODY".
func (f *fixture) expect(request string, status int, fragment string) {
	f.t.Helper()
	method, rest, _ := strings.Cut(request, " ")
	path, body, _ := strings.Cut(rest, " ")
	r, err := http.NewRequestWithContext(f.t.Context(), method, "http://"+f.Addr().String()+path, strings.NewReader(body))
	f.must(err)
	resp, err := http.DefaultClient.Do(r)
	f.must(err)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if f.must(err); resp.StatusCode != status || !strings.Contains(string(answer), fragment) {
		f.t.Fatalf("%s: got %d %s, want %d with %q", request, resp.StatusCode, answer, status, fragment)
	}
}

// awaitJob returns the job j once it is as described.
func (f *fixture) awaitJob(is func(api.Job) bool) (job api.Job) {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), time.Minute)
	defer cancel()
	for !is(job) {
		next, err := f.client.AwaitJob(ctx, api.JobRef{Name: "j"}, job.Revision, time.Minute)
		if err != nil {
			f.t.Fatalf("%v, and the job is %+v", err, job)
		}
		job = next
	}
	return job
}

func in(state api.JobState) func(api.Job) bool {
	return func(job api.Job) bool { return job.State == state }
}

// form submits the job j, of two ranks on one node, and returns once it runs.
func (f *fixture) form() api.Job {
	f.t.Helper()
	f.expect(`PUT /v1/jobs/j {"nodes": 1, "procs_per_node": 2}`, 201, `"name":"j"`)
	return f.awaitJob(in(api.Running))
}
