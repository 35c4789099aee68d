package agent

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/model"
)

const (
	memoryFormat = 1
	// seenKept is how many of the jobs that it has left a node remembers.
	seenKept = 32
)

// memory is what a node keeps across a restart of its agent.
type memory struct {
	Format int `json:"format"`
	// Instance tells this agent from another that was given the same name.
	Instance string      `json:"instance"`
	BootID   string      `json:"boot_id"`
	Cluster  api.Cluster `json:"cluster"`
	// Faults and Holdings last for one boot.
	Faults   map[string]string   `json:"faults,omitempty"`
	Holdings map[string]*holding `json:"holdings,omitempty"` // by job uid
	Pools    map[string]*contact `json:"pools,omitempty"`    // by job uid
	// Supervisors, by id, last for one boot too.
	Supervisors map[string]*supervisor `json:"supervisors,omitempty"`
	Exits       []*keptExit            `json:"exits,omitempty"`
	// Seen has the last generation of the jobs that the node has left, the latest last.
	Seen []seen `json:"seen,omitempty"`
}

type seen struct {
	UID        string `json:"uid"`
	Generation int64  `json:"generation"`
}

// latest is the highest generation of a job that the node has known.
func (m *memory) latest(uid string) int64 {
	if h := m.Holdings[uid]; h != nil {
		return h.Share.Generation
	}
	if at := slices.IndexFunc(m.Seen, func(s seen) bool { return s.UID == uid }); at >= 0 {
		return m.Seen[at].Generation
	}
	return 0
}

func (m *memory) see(uid string, generation int64) {
	m.Seen = append(slices.DeleteFunc(m.Seen, func(s seen) bool { return s.UID == uid }), seen{uid, generation})
	m.Seen = m.Seen[max(len(m.Seen)-seenKept, 0):]
}

// recall loads the node's memory, if it has one.
func (n *Node) recall() error {
	n.memory = memory{Format: memoryFormat, Instance: etcdstore.NewID(), BootID: n.cfg.BootID, Holdings: map[string]*holding{}, Supervisors: map[string]*supervisor{}}
	if n.cfg.Dir == "" {
		return nil
	}
	file, data, err := openStateFile(n.cfg.Dir)
	if n.file = file; err != nil {
		return err
	}
	if data == nil {
		n.remember()
		n.awaitSaved()
		return nil
	}
	var version struct{ Format int }
	if err := json.Unmarshal(data, &version); err != nil || version.Format != memoryFormat {
		return fmt.Errorf("%s has state in format %d, and this version knows format %d: run a newer rankcoord", n.cfg.Dir, version.Format, memoryFormat)
	}
	if err := json.Unmarshal(data, &n.memory); err != nil {
		return fmt.Errorf("reading the state in %s: %w", n.cfg.Dir, err)
	}
	if n.BootID != n.cfg.BootID {
		n.BootID, n.Faults, n.Holdings = n.cfg.BootID, nil, map[string]*holding{}
		clear(n.Supervisors)
	}
	n.cfg.Prober.SetFaults(n.Faults)
	for _, h := range n.Holdings {
		var offer model.Offer
		if err := json.Unmarshal(h.Offer, &offer); err != nil {
			return fmt.Errorf("reading the state in %s: %w", n.cfg.Dir, err)
		}
		if err := h.prepare(&offer, nil); err != nil {
			return err
		}
	}
	return nil
}

// remember starts saving the node's memory as it is now, and awaitSaved waits for
// that. The write is made outside n.mu, which workers' requests need, since the
// folder may be on a slow network disk. A full disk must not stop a job, so a
// failure is only logged. n.mu must be held for writing.
func (n *Node) remember() {
	if n.file == nil {
		return
	}
	m := n.memory
	m.Holdings = n.withArriving()
	data, err := json.Marshal(&m)
	previous, saved := n.saved, make(chan struct{})
	n.saved = saved
	go func() {
		defer close(saved)
		if previous != nil {
			<-previous
		}
		if err == nil {
			err = n.file.write(data)
		}
		if err != nil {
			n.log.Error("the agent's state could not be saved; after a restart it will need etcd to answer", "error", err)
		}
	}()
}

// awaitSaved returns once every save that has been started has ended. n.mu must not be held.
func (n *Node) awaitSaved() {
	n.mu.RLock()
	saved := n.saved
	n.mu.RUnlock()
	if saved != nil {
		<-saved
	}
}
