// Package workerapi serves the workers' routes, alike for agent and coordinator.
package workerapi

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/workerenv"
)

// Source is where the routes get their answers. Its errors are *api.Error.
type Source interface {
	// Current returns a job's current generation, or says why workers have none.
	Current(ctx context.Context, job api.JobRef) (*Generation, error)
	// Changed returns a channel that closes when Current may give a newer generation.
	Changed(job string) <-chan struct{}
	// Claim returns the local rank of a worker's id, giving it a free one if it has none.
	Claim(ctx context.Context, host *Host, id string) (int, error)
	// Exit records a worker's end.
	Exit(ctx context.Context, job api.JobRef, exit api.Exit) error
}

// AnyRank is the rank of a request that names none.
const AnyRank = -1

// Generation is a plan that workers may be given.
type Generation struct {
	etcdstore.Generation
	Groups *groups.Map
	// Locate returns the node with a name, or with a rank. Either may be left
	// out, as "" or AnyRank.
	Locate func(node string, rank int) (*Host, error)
}

// Host is one node's part in a generation, with its answers encoded once.
type Host struct {
	workerenv.Part
	ledger  *Ledger
	answers []answer
}

type answer struct {
	once sync.Once
	json []byte
}

// NewHost returns a Host that notes in ledger which of its ranks have fetched.
func NewHost(part workerenv.Part, ledger *Ledger) *Host {
	return &Host{Part: part, ledger: ledger, answers: make([]answer, part.Seat.Ranks)}
}

// Key names the host's generation in the store.
func (h *Host) Key() etcdstore.Generation {
	return etcdstore.Generation{UID: h.UID, Number: h.Generation}
}

// Fetch returns a local rank's assignment, and notes that its worker has it.
func (h *Host) Fetch(localRank int) api.Assignment {
	h.ledger.note(h.Key(), h.Seat.Node, localRank)
	return h.Assignment(localRank)
}

func (h *Host) fetchJSON(localRank int) []byte {
	a := &h.answers[localRank]
	a.once.Do(func() {
		a.json, _ = json.Marshal(h.Fetch(localRank)) // strings and numbers always encode
		a.json = append(a.json, '\n')
	})
	return a.json
}

func noSuchRank(rank, world int) error {
	return api.Errorf(api.CodeInvalid, "there is no rank %d: the job's ranks are 0 to %d", rank, world-1)
}
