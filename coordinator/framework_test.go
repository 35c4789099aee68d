package coordinator

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/internal/workerenv"
	"github.com/rankcoord/rankcoord/probe/device"
)

// formOnNPUs runs the job j on two nodes with two chips each, and returns its plan.
func (f *fixture) formOnNPUs(framework api.Framework, chipAddress string) api.Plan {
	for i, name := range []string{"a", "b"} {
		offer := &model.Offer{Name: name, BootID: name, Address: fmt.Sprint("192.0.2.", i+1), Cores: 2}
		for index := range 2 {
			offer.Devices = append(offer.Devices, device.Info{Kind: device.NPU, Vendor: device.Ascend, Index: index, IP: chipAddress})
		}
		sealed := etcdstore.Seal(offer)
		status := model.Status{Offer: sealed.Hash, Ports: []model.Port{{Number: 1, Token: 1}, {Number: 2, Token: 2}, {Number: 3, Token: 3}}}
		_, inbox, err := f.store.Register(f.t.Context(), etcdstore.Registration{
			StoreID: f.storeID, Instance: etcdstore.NewID(), TTL: time.Hour, Offer: sealed, Status: status,
		})
		f.must(err)
		inbox.Close()
	}
	f.expect(fmt.Sprintf(`PUT /v1/jobs/j {"nodes": 2, "framework": %q}`, framework), 201, `"name":"j"`)
	f.awaitJob(in(api.Running))
	plan, err := f.client.Plan(f.t.Context(), api.JobRef{Name: "j"})
	f.must(err)
	return plan
}

func TestEndpointsAreThoseOfOneGeneration(t *testing.T) {
	f := newFixture(t)
	f.formOnNPUs(api.Paddle, "")
	got, err := f.client.Endpoints(t.Context(), api.JobRef{Name: "j"}, 1)
	if want := "192.0.2.1:1,192.0.2.1:2,192.0.2.2:1,192.0.2.2:2"; err != nil || got != want {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
	f.expect("GET /v1/jobs/j/plan/endpoints?generation=2", 410, "generation 1")
	f.expect("GET /v1/jobs/j/plan/endpoints?generation=x", 400, "generation")
	f.expect("GET /v1/jobs/k/plan/endpoints", 404, "no job")
}

func TestTheRankTableIsThePlansWithOrWithoutCompression(t *testing.T) {
	f := newFixture(t)
	var want strings.Builder
	f.must(workerenv.RankTable(&want, f.formOnNPUs(api.MindSpore, "198.51.100.1")))
	if got, err := f.client.RankTable(t.Context(), api.JobRef{Name: "j"}, 1); err != nil || string(got) != want.String() {
		t.Errorf("got %s, %v, want %s", got, err, &want)
	}

	r, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+f.Addr().String()+"/v1/jobs/j/plan/rank-table", nil)
	f.must(err)
	r.Header.Set("Accept-Encoding", "identity")
	resp, err := http.DefaultClient.Do(r)
	f.must(err)
	defer resp.Body.Close()
	if got, err := io.ReadAll(resp.Body); err != nil || string(got) != want.String() {
		t.Errorf("a client without gzip got %q, %v", got, err)
	}
}

func TestARankTableIsEncodedOnce(t *testing.T) {
	f := newFixture(t)
	f.formOnNPUs(api.MindSpore, "198.51.100.1")
	encoded := func() (table []byte) {
		f.must(f.read(t.Context(), func(state *model.State) error {
			v, err := f.view(state, api.JobRef{Name: "j"})
			if err == nil {
				table, err = v.gzippedRankTable()
			}
			return err
		}))
		return table
	}
	if first, second := encoded(), encoded(); &first[0] != &second[0] {
		t.Error("the second request has its own copy")
	}
}

func TestChipsWithoutAddressesMakeNoRankTable(t *testing.T) {
	f := newFixture(t)
	f.formOnNPUs(api.MindSpore, "")
	f.expect("GET /v1/jobs/j/plan/rank-table", 409, "no device_ip")
}
