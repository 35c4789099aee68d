package agent

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/rankcoord/rankcoord/internal/address"
	"github.com/rankcoord/rankcoord/internal/await"
	"github.com/rankcoord/rankcoord/internal/gossip"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/internal/trust"
)

// joinNetwork finds the node's address, starts gossip there, and puts both in
// the offer. It returns nil and no error if ctx ends first.
func (a *agent) joinNetwork(ctx context.Context) (*pools, error) {
	ip, err := a.findAddress(ctx)
	if ctx.Err() != nil {
		return nil, nil //nolint:nilerr // being stopped is no failure
	} else if err != nil {
		return nil, err
	}
	if err := trust.RequireLoopback(a.secret, "the agent's gossip", ip.String()); err != nil {
		return nil, invalid(err)
	}

	// With no secret no other machine can join.
	guessed := a.Advertise == "" && a.hosted && address.ViaLoopback(a.coordinator.Servers()[0].Host)
	a.offer.Provisional = a.hosted && a.secret != nil && (ip.IsLoopback() || guessed)

	bind := ip
	if a.offer.Provisional || a.offer.Interface == "" { // or an address that the machine is only reached at, as behind NAT
		bind = netip.IPv4Unspecified()
	}
	endpoint, err := gossip.Start(gossip.Config{
		Name: a.offer.GossipName(), Bind: netip.AddrPortFrom(bind, uint16(a.GossipPort)), Ports: a.ports, Advertise: ip,
		Key: a.secret.GossipKey(), Report: a.node.reportToPeer, Logger: a.Logger,
	})
	if err != nil {
		return nil, fmt.Errorf("starting gossip, which takes the port after --listen's: %w", err)
	}
	a.offer.Address, a.offer.Gossip = ip.String(), endpoint.Addr().String()
	return a.node.joinPools(endpoint), nil
}

// place is where other nodes reach this one.
type place struct {
	gossip netip.AddrPort
	iface  string
}

func (p *place) putIn(offer *model.Offer) {
	offer.Address, offer.Interface, offer.Gossip, offer.Provisional = p.gossip.Addr().String(), p.iface, p.gossip.String(), false
}

// settleAddress replaces a provisional address. On the coordinator's own machine
// the route to the coordinator proves nothing, but the route to a launcher
// elsewhere does. The leader gives that launcher no ranks until this is done.
func (a *agent) settleAddress(ctx context.Context, endpoint *gossip.Endpoint) {
	var peer *model.Offer
	err := await.Eagerly.Until(ctx, func() error {
		store, _, err := a.node.awaitStore(ctx)
		if err == nil {
			peer, err = store.AwaitOffer(ctx, func(o *model.Offer) bool { return !o.Provisional && o.Launcher != nil })
		}
		return err
	}, func(error) bool { return true })
	if err != nil {
		return
	}
	ip, iface, err := address.Advertise("", peer.Gossip)
	if err != nil { // the peer is behind NAT
		ip, iface, err = address.Advertise("", "")
	}
	if err != nil {
		a.Logger.Error("cannot find an address for other machines to reach this one at", "error", err)
		return
	}
	if a.Advertise != "" && !ip.IsLoopback() {
		a.Logger.Warn("another machine has joined, which cannot reach loopback, so this node advertises another address", "address", ip, "for", peer.Name)
	}
	endpoint.Advertise(ip)
	a.node.mu.Lock()
	a.node.settled = &place{endpoint.Addr(), iface}
	a.node.mu.Unlock()
	a.node.wakeReporter()
}

// findAddress waits for a route to a coordinator, which a machine that is starting may lack.
func (a *agent) findAddress(ctx context.Context) (ip netip.Addr, err error) {
	err = await.Retry(ctx, a.Logger, "finding this node's address", func() error {
		var failures []error
		for _, peer := range a.coordinator.Servers() {
			var err error
			if ip, a.offer.Interface, err = address.Advertise(a.Advertise, peer.Host); err == nil {
				return nil
			}
			failures = append(failures, err)
		}
		err := errors.Join(failures...)
		if _, network := errors.AsType[net.Error](err); !network {
			return await.Fatal(invalid(err))
		}
		return err
	})
	return ip, err
}

// localURL is where this machine's own workers reach a listener.
func localURL(listener net.Listener, secret *trust.Secret) string {
	at := listener.Addr().(*net.TCPAddr).AddrPort()
	switch ip := at.Addr().Unmap(); {
	case ip.IsUnspecified():
		return fmt.Sprintf("http://127.0.0.1:%d", at.Port())
	case ip.IsLoopback() || secret == nil:
		return "http://" + netip.AddrPortFrom(ip, at.Port()).String()
	default:
		return "https://" + netip.AddrPortFrom(ip, at.Port()).String()
	}
}

// serverTLS is nil for a listener that only loopback can reach.
func (a *agent) serverTLS() *tls.Config {
	ip := a.listener.Addr().(*net.TCPAddr).IP
	if ip.IsLoopback() {
		return nil
	}
	return a.secret.ServerTLS(append(address.Names(ip.String()), a.Name)...)
}
