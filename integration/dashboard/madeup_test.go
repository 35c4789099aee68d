//go:build linux && system

package dashboard

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/probe/device"
)

// madeUp serves a real coordinator's page, with its own answers for a running job named big.
type madeUp struct {
	address string

	mu     sync.Mutex
	job    api.Job
	plan   api.Plan
	nodes  []api.Node
	events []api.Event
	groups *groups.Map
	// others has further answers, and asked counts the requests, by path.
	others map[string]any
	asked  map[string]int
}

func serveMadeUp(t *testing.T, nodes, perNode int) *madeUp {
	world := nodes * perNode
	m := &madeUp{others: map[string]any{}, asked: map[string]int{}}
	m.job = api.Job{
		Name: "big", UID: "u", State: api.Running, Generation: 1, WorldSize: world, Nodes: nodes, Unfetched: fmt.Sprintf("3,%d-%d", world-2, world-1),
		Locality: []api.Locality{
			{Kind: groups.DefaultGroup, Groups: 1, Crossing: 1}, {Kind: "dp", Groups: perNode, Crossing: perNode}, {Kind: "tp", Groups: nodes, InNode: nodes},
		},
	}
	m.plan = api.Plan{Job: "big", UID: "u", Generation: 1, WorldSize: world}
	for i := range nodes {
		node := m.addNode(fmt.Sprintf("gpu%04d", i), slices.Repeat([]string{"big"}, perNode)...)
		node.Topology = []string{fmt.Sprint("spine", i/256), fmt.Sprint("leaf", i/32)}
		seat := api.PlanNode{Name: node.Name, FirstRank: i * perNode, Ranks: perNode, Topology: node.Topology}
		for _, d := range node.Devices {
			seat.Devices = append(seat.Devices, d.Info)
		}
		m.plan.Nodes = append(m.plan.Nodes, seat)
	}
	var err error
	m.groups, err = groups.New(groups.Layout{Parallel: &groups.Parallel{TP: perNode}}, world)
	rig.Must(t, err)

	files := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: rig.NewOpenCluster(t).Coordinator().Addr})
	// The prefix shows that the page asks for everything by relative URLs.
	server := httptest.NewServer(http.StripPrefix("/behind/a/proxy", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !m.answer(w, r) {
			files.ServeHTTP(w, r)
		}
	})))
	t.Cleanup(server.Close)
	m.address = server.URL + "/behind/a/proxy/"
	return m
}

// addNode adds a node with a device for each holder, which is a job's name or "".
func (m *madeUp) addNode(name string, holders ...string) *api.Node {
	node := api.Node{Name: name, State: api.Ready}
	for index, job := range holders {
		info := device.Info{Kind: device.GPU, Vendor: device.NVIDIA, Index: index, UUID: fmt.Sprintf("GPU-%s-%028d", name, index), Name: "Made up"}
		node.Devices = append(node.Devices, api.NodeDevice{Info: info, Health: device.Free, Job: job})
	}
	m.nodes = append(m.nodes, node)
	return &m.nodes[len(m.nodes)-1]
}

// change calls change between two answers.
func (m *madeUp) change(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

func (m *madeUp) addEvent(event api.Event) {
	event.Sequence, event.Job, event.UID = int64(len(m.events)+1), "big", "u"
	m.events = append(m.events, event)
}

func (m *madeUp) answer(w http.ResponseWriter, r *http.Request) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.asked[r.URL.Path]++
	answer := m.others[r.URL.Path]
	switch r.URL.Path {
	case "/v1/jobs":
		answer = map[string]any{"jobs": []api.Job{m.job}}
	case "/v1/nodes":
		answer = map[string]any{"nodes": m.nodes}
	case "/v1/events":
		var after int
		_, _ = fmt.Sscan(r.FormValue("after"), &after) // 0 will do
		answer = map[string]any{"events": append([]api.Event{}, m.events[after:]...)}
	case "/v1/jobs/big":
		answer = m.job
	case "/v1/jobs/big/plan":
		answer = m.plan
	case "/v1/jobs/big/plan/groups":
		answer = map[string]any{"world_size": m.plan.WorldSize, "groups": slices.Collect(m.groups.OfKind(r.FormValue("kind")))}
	}
	return answer != nil && json.NewEncoder(w).Encode(answer) == nil
}
