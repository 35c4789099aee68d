// Package workerenv works out what one worker is told: its assignment, and the
// variables that its framework reads. Agent and coordinator both use it, which
// is why they answer alike.
package workerenv

import (
	"encoding/json"
	"fmt"
	"iter"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

// Part is one node's part in one generation: all that its assignments depend on.
type Part struct {
	Job, UID string
	model.Outline
	Terms    *model.Terms
	Groups   *groups.Map
	NodeRank int
	Seat     model.Seat
	Offer    *model.Offer
	// Endpoints is the result of Endpoints, for Paddle.
	Endpoints string

	encoded []atomic.Pointer[[]byte] // by local rank; nil without KeepJSON
}

// KeepJSON makes JSON encode each assignment only once, for a part that is
// asked again and again. Call it before the part is shared.
func (p *Part) KeepJSON() { p.encoded = make([]atomic.Pointer[[]byte], p.Seat.Ranks) }

// JSON returns Assignment as a line of JSON, and whether an earlier call has returned the same.
func (p *Part) JSON(localRank int) (line []byte, repeated bool) {
	if p.encoded != nil {
		if kept := p.encoded[localRank].Load(); kept != nil {
			return *kept, true
		}
	}
	encoded, _ := json.Marshal(p.Assignment(localRank)) // strings and numbers always encode
	encoded = append(encoded, '\n')
	if p.encoded != nil {
		p.encoded[localRank].Store(&encoded)
	}
	return encoded, false
}

// Assignment returns what a local rank is told.
func (p *Part) Assignment(localRank int) api.Assignment {
	seen := p.sightOf(localRank)
	a := p.summary(localRank, seen)
	a.VisibleDevices, a.Meshes = seen.refs(), p.Terms.Resolve(p.WorldSize)
	w := worker{Part: p, a: &a}
	a.Env, a.EnvDefaults = w.environment(seen.mask)
	return a
}

// Summaries yields each local rank's Assignment, without the environment, the visible devices and the meshes.
func (p *Part) Summaries() iter.Seq[api.Assignment] {
	return func(yield func(api.Assignment) bool) {
		var seen sight
		for localRank := range p.Seat.Ranks {
			if !seen.shared || p.seesOnlyOwn(localRank) {
				seen = p.sightOf(localRank)
			}
			if !yield(p.summary(localRank, seen)) {
				return
			}
		}
	}
}

// RankTablePath is where the node's agent writes the generation's HCCL rank table.
func (p *Part) RankTablePath() string {
	return filepath.Join(p.Offer.FilesDir, p.UID, "ranktable-"+strconv.FormatInt(p.Generation, 10)+".json")
}

func (p *Part) summary(localRank int, seen sight) api.Assignment {
	rank := p.Seat.First + localRank
	a := api.Assignment{
		Job: p.Job, UID: p.UID, Generation: p.Generation,
		Rank: rank, WorldSize: p.WorldSize, LocalRank: localRank, LocalWorldSize: p.Seat.Ranks,
		Node: p.Offer.Name, NodeRank: p.NodeRank, Nodes: p.Nodes,
		MasterAddr: p.MasterAddr, MasterPort: p.MasterPort,
		Coordinates: p.Groups.Coordinates(rank),
	}
	if rank := p.Offer.Launcher.Settings().PreferredRank; rank != nil && *rank != p.NodeRank {
		a.Warnings = []string{fmt.Sprintf("this node has the node rank %d, not the %d of --node-rank: with c10d that counts only if each node has its own", p.NodeRank, *rank)}
	}
	a.Threads, a.InteropThreads = device.Threads(p.Offer.Cores, p.Seat.Ranks)

	own := p.own(localRank, seen)
	a.Device, a.SecondaryDevice, a.Backend = own[0], own[min(1, len(own)-1)], own[0].Backend()
	if len(own) > 1 {
		a.Devices = own
	}
	return a
}
