package planner_test

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

// host is a machine, on which a daemon and any number of launchers may run.
type host struct {
	name     string
	boot     string
	topology []string
	devices  []device.Info
	health   map[int]device.Health // of the devices that are not free, by position

	down bool
	// unfit is the reason that its health check gives, if that fails.
	unfit string
	// noEtcd and noGossip say which of its links to the control plane drop everything.
	noEtcd, noGossip bool
	// firewalled machines reject connections to the gossip port, whatever listens there.
	firewalled bool
	// supervised is whether its daemon's workers run under `coordctl work`. A launcher's always have a supervisor.
	supervised bool
}

// agent is a daemon through all of its restarts, or the one life of a launcher.
// It keeps to the same rules as package agent, and never lies.
type agent struct {
	host    *host
	offer   model.Offer
	running bool
	// hung agents renew their leases and answer gossip, and do nothing else.
	hung bool
	// deaf agents' watches on their jobs' heads are broken.
	deaf bool

	registered bool
	renewed    time.Time
	read       int64 // the store's revision when it last read its inbox

	held  map[string]model.Share // the generations that its workers are in, by job uid
	left  map[string]int64       // the last generation of each job that it is out of
	ports []model.Port
}

func (a *agent) id() string { return a.offer.NodeID() }

// offerHash stands for the hash of the offer, which changes only with the agent's life.
func (a *agent) offerHash() string { return a.id() + "/" + a.offer.Life() }

func (a *agent) supervised() bool { return a.offer.Launcher != nil || a.host.supervised }

func (a *agent) connected() bool { return a.running && !a.host.noEtcd }

// latest is the highest generation of a job that the agent has known.
func (a *agent) latest(uid string) int64 {
	if share, holds := a.held[uid]; holds {
		return share.Generation
	}
	return a.left[uid]
}

// stop ends the process with no word to anyone. A launcher's workers go with it, and a daemon's do not.
func (a *agent) stop() {
	a.running, a.registered, a.hung, a.deaf = false, false, false, false
	if a.offer.Launcher != nil {
		clear(a.held)
	}
}

func (c *cluster) addHost(name string, gpus int, topology ...string) *host {
	h := &host{name: name, boot: c.unique("boot"), topology: topology, health: map[int]device.Health{}}
	for i := range gpus {
		h.devices = append(h.devices, device.Info{Kind: device.GPU, Vendor: device.NVIDIA, Index: i, UUID: fmt.Sprintf("GPU-%s-%d", name, i)})
	}
	c.hosts = append(c.hosts, h)
	return h
}

// start runs a launcher on a machine, or a daemon if launcher is nil.
func (c *cluster) start(h *host, launcher *model.Launcher) *agent {
	if launcher != nil {
		launcher.Process = c.unique("process")
	}
	a := &agent{host: h, running: true, held: map[string]model.Share{}, left: map[string]int64{}, offer: model.Offer{
		Name: h.name, BootID: h.boot, Launcher: launcher, Address: h.name, Gossip: h.name + ":1",
		Cores: 8, Devices: h.devices, Topology: h.topology,
	}}
	c.agents, c.offeredBy[a.offerHash()] = append(c.agents, a), a
	return a
}

func (c *cluster) powerOff(h *host) {
	h.down = true
	for _, a := range c.agents {
		if a.host == h {
			a.stop()
			clear(a.held)
		}
	}
}

// powerOn boots a machine that is down, and starts its daemon if that is not running.
func (c *cluster) powerOn(h *host) {
	if h.down {
		h.down, h.boot = false, c.unique("boot")
		clear(h.health)
	}
	for _, a := range c.agents {
		if a.host == h && a.offer.Launcher == nil {
			a.running, a.offer.BootID = true, h.boot
			c.offeredBy[a.offerHash()] = a
		}
	}
}

// leave ends a launcher, which says so if it can.
func (c *cluster) leave(a *agent) {
	if a.registered && a.connected() {
		node := c.Nodes[a.id()]
		node.Status, node.StatusRevision = new(*node.Status), c.write()
		node.Status.Left = true
		c.endLease(a.id())
	}
	a.stop()
}

// runAgents lets leases expire, and every agent do what is due.
func (c *cluster) runAgents() {
	for id, lease := range c.leases {
		if !c.now.Before(lease.expires) {
			lease.holder.registered = false
			c.endLease(id)
		}
	}
	for _, a := range c.agents {
		if !a.connected() || !a.registered && !c.register(a) {
			continue
		}
		// Agents renew at their own times, so leases that one fault cuts off expire one by one.
		if c.now.Sub(a.renewed) >= failureTimeout/3 {
			c.renew(a)
		}
		if a.hung || a.read == c.Revision {
			continue
		}
		if l := a.offer.Launcher; l != nil && !c.live(l.Job, l.UID) {
			c.leave(a)
			continue
		}
		c.report(a)
		a.read = c.Revision
	}
}

func (c *cluster) renew(a *agent) {
	a.renewed, c.leases[a.id()] = c.now, lease{holder: a, expires: c.now.Add(failureTimeout)}
}

// register fails while an earlier launcher's lease holds the name.
func (c *cluster) register(a *agent) bool {
	if lease, taken := c.leases[a.id()]; taken && lease.holder != a {
		return false
	}
	if c.Offers[a.offerHash()] == nil {
		c.Offers[a.offerHash()] = new(a.offer)
	}
	node := c.Node(a.id())
	node.Alive, node.Registration, a.registered = true, c.write(), true
	node.Status = nil
	c.renew(a)
	c.report(a)
	return true
}

// report takes in the agent's inbox, and writes its status if there is news.
func (c *cluster) report(a *agent) {
	node := c.Nodes[a.id()]
	shares := c.sharesOf(a)
	a.takeIn(shares)
	status := &model.Status{Offer: a.offerHash(), Conditions: a.conditions(), Answers: map[string]int64{}, Ahead: map[string]int64{}}
	status.Supervised, status.Unfit = a.supervised(), a.host.unfit
	released := false
	for _, uid := range slices.Sorted(maps.Keys(shares)) {
		share := shares[uid]
		if share.Released {
			delete(node.Shares, uid)
			released = true
			continue
		}
		if a.latest(uid) > share.Generation {
			status.Ahead[uid] = a.latest(uid)
		}
		if share.RollCall != 0 {
			status.Answers[uid] = share.RollCall
			if a.held[uid].Ended && !share.Ended {
				status.Ended = append(status.Ended, uid)
			}
		}
	}
	a.ports = slices.DeleteFunc(a.ports, func(p model.Port) bool { return slices.Contains(node.Orders.Spent, p.Token) })
	for len(a.ports) < 2+node.Orders.Extra {
		c.serial++
		a.ports = append(a.ports, model.Port{Number: 20000 + c.serial, Token: uint32(c.serial)})
	}
	status.Ports = slices.Clone(a.ports)
	if released || !reflect.DeepEqual(status, node.Status) {
		node.Status, node.StatusRevision = status, c.write()
	}
}

// sharesOf returns an agent's inbox, with whatever it learns from the heads.
func (c *cluster) sharesOf(a *agent) map[string]*model.Share {
	shares := maps.Clone(c.Nodes[a.id()].Shares)
	for uid, share := range shares {
		if a.supervised() && !a.deaf {
			shares[uid] = share.Under(c.Heads[share.Job])
		}
	}
	return shares
}

// takeIn follows the inbox, but never back to an earlier generation, and never into a seat of an earlier life.
func (a *agent) takeIn(shares map[string]*model.Share) {
	for uid, held := range a.held {
		if share := shares[uid]; share == nil || share.Released {
			delete(a.held, uid)
			a.left[uid] = held.Generation
		}
	}
	for uid, share := range shares {
		held, holds := a.held[uid]
		switch {
		case share.Generation < a.latest(uid):
		case share.Released:
			a.left[uid] = share.Generation
		case share.Generation != held.Generation && share.Seat.Offer == a.offerHash():
			a.held[uid] = *share
		case holds && (share.Ended || share.Generation > held.Generation):
			held.Ended = true
			a.held[uid] = held
		}
	}
}

// conditions lists the devices that are not free. One that the agent's own jobs hold does not count as busy.
func (a *agent) conditions() (conditions []model.Condition) {
	for position := range a.host.devices {
		health, listed := a.host.health[position]
		for _, share := range a.held {
			listed = listed && (health == device.Failed || !slices.Contains(share.Seat.Devices, position))
		}
		if listed {
			conditions = append(conditions, model.Condition{Device: position, Health: health, Reason: "simulated"})
		}
	}
	return conditions
}
