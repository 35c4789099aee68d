// Package workerenv works out what one worker is told: its assignment, and the
// variables that its framework reads. Agent and coordinator both use it, which
// is why they answer alike.
package workerenv

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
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
	a, mask := p.outline(localRank)
	a.Meshes = p.Terms.Resolve(p.WorldSize)
	w := worker{Part: p, a: &a}
	a.Env, a.EnvDefaults = w.environment(mask)
	return a
}

// Summary is Assignment without the environment and the meshes.
func (p *Part) Summary(localRank int) api.Assignment {
	a, _ := p.outline(localRank)
	a.VisibleDevices = nil
	return a
}

// RankTablePath is where the node's agent writes the generation's HCCL rank table.
func (p *Part) RankTablePath() string {
	return filepath.Join(p.Offer.FilesDir, p.UID, "ranktable-"+strconv.FormatInt(p.Generation, 10)+".json")
}

func (p *Part) outline(localRank int) (a api.Assignment, mask map[string]string) {
	rank := p.Seat.First + localRank
	a = api.Assignment{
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

	own := []api.Device{{Info: device.Info{Kind: device.CPU, Name: "cpu"}}}
	if len(p.Seat.Devices) > 0 {
		own, a.VisibleDevices, mask = p.devices(localRank)
	}
	a.Device, a.SecondaryDevice, a.Backend = own[0], own[min(1, len(own)-1)], own[0].Backend()
	if len(own) > 1 {
		a.Devices = own
	}
	return a, mask
}

// DevicesOf says which of a node's devices a local rank has. Ranks that outnumber the devices take them in turn.
func DevicesOf(localRank, ranks, devices int) (first, count int) {
	if devices == 0 {
		return 0, 0
	}
	count = max(devices/ranks, 1)
	return localRank * count % devices, count
}

// devices returns a local rank's devices, those that it can see, and the mask
// that makes it so. It sees all of the job's devices on the node, because one
// device for each process breaks some NCCL set-ups.
func (p *Part) devices(localRank int) (own []api.Device, visible []api.DeviceRef, mask map[string]string) {
	masked := p.Seat.DevicesIn(p.Offer)
	first, each := DevicesOf(localRank, p.Seat.Ranks, len(masked))
	if masked[first].Alone() || p.Offer.Launcher.Settings().VirtualLocalRank {
		masked, first = masked[first:first+each], 0
	} else {
		masked = p.withVisible(masked)
	}
	mask, ordinals := device.Mask(masked, p.Terms.DeviceIDs == api.ByUUID)
	for i := first; i < first+each; i++ {
		own = append(own, api.Device{Info: masked[i], Ordinal: ordinals[i]})
	}
	if len(mask) == 0 {
		return own, nil, nil
	}
	visible = make([]api.DeviceRef, len(masked))
	for i, d := range masked {
		visible[ordinals[i]] = api.DeviceRef{Index: d.Index, UUID: d.UUID, Partition: d.Partition, PCIAddress: d.PCIAddress}
	}
	return own, visible, mask
}

// withVisible returns the job's devices and after them the seat's visible ones.
// Scripts choose their device by LOCAL_RANK, so it leaves out any that would change
// an ordinal of the job's, as a lower index does where the runtime sorts its mask.
func (p *Part) withVisible(assigned []device.Info) []device.Info {
	masked := assigned
	for _, position := range p.Seat.Visible {
		d := p.Offer.Devices[position]
		_, before := device.Mask(masked, false)
		_, after := device.Mask(append(slices.Clip(masked), d), false)
		if !d.Alone() && slices.Equal(before[:len(assigned)], after[:len(assigned)]) {
			masked = append(masked, d)
		}
	}
	return masked
}
