package agent

import (
	"io"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/internal/model"
)

const (
	// masterPortsOffered lets a job restart, or a second one form, before the pool is topped up.
	masterPortsOffered = 2
	// unclaimedFor is how long a spent port is held for a share that has not come.
	unclaimedFor = time.Minute
)

// portPool holds free ports, so that the one a plan names is still free when rank 0 starts.
type portPool struct {
	hold  func(number int) (int, io.Closer, error)
	log   *slog.Logger
	ports []*heldPort
	// short is set while the pool has fewer ports than it should.
	short bool
}

type heldPort struct {
	model.Port
	io.Closer
	spent time.Time // zero while the port is on offer
	inUse bool      // a holding has named it as its master port
}

// resume holds again the ports that a restarted agent's jobs have. Where that
// fails, their workers are listening on them.
func (p *portPool) resume(numbers []int) {
	for _, number := range numbers {
		_ = p.add(number)
	}
}

// reconcile lets go of the ports that have served, tops the pool up, and returns
// what is on offer. masters and ranks are the ports that the node's jobs have.
func (p *portPool) reconcile(now time.Time, orders model.PortOrders, masters, ranks []int) (offered []model.Port) {
	p.ports = slices.DeleteFunc(p.ports, func(port *heldPort) bool {
		named := slices.Contains(masters, port.Number)
		if port.spent.IsZero() && (named || slices.Contains(orders.Spent, port.Token)) {
			port.spent = now
		}
		port.inUse = port.inUse || named
		if port.spent.IsZero() && (len(offered) < masterPortsOffered+orders.Extra || slices.Contains(ranks, port.Number)) {
			offered = append(offered, port.Port)
			return false
		}
		keep := named || !port.spent.IsZero() && !port.inUse && now.Sub(port.spent) <= unclaimedFor
		if !keep {
			_ = port.Close()
		}
		return !keep
	})

	wasShort := p.short
	p.short = false
	for len(offered) < masterPortsOffered+orders.Extra && !p.short {
		err := p.add(0)
		if p.short = err != nil; !p.short {
			offered = append(offered, p.ports[len(p.ports)-1].Port)
		} else if !wasShort && len(offered) == 0 {
			p.log.Warn("no port can be held for a job's master", "error", err)
		}
	}
	return offered
}

func (p *portPool) add(number int) error {
	number, release, err := p.hold(number)
	if err == nil {
		p.ports = append(p.ports, &heldPort{Port: model.Port{Number: number, Token: rand.Uint32()}, Closer: release})
	}
	return err
}

func (p *portPool) close() {
	for _, port := range p.ports {
		_ = port.Close()
	}
	p.ports = nil
}
