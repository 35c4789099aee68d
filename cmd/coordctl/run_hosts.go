package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/rankcoord/rankcoord/agent"
	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/runs"
	"github.com/rankcoord/rankcoord/internal/address"
	"github.com/rankcoord/rankcoord/internal/ports"
)

// errRedirected ends a launcher's part in a store that was founded while its job was running in another.
var errRedirected = errors.New("the job is already running on other launchers")

// redirectLimit is how long the founder of such a store waits for its other launchers to hear that.
const redirectLimit = time.Second

// untilSettled runs a launcher, and again if it turns out to be in the wrong store.
func (c *runCluster) untilSettled(ctx context.Context, run func(context.Context) error) error {
	for {
		attempt, end := context.WithCancelCause(ctx)
		c.redirect = func() { end(errRedirected) }
		err := run(attempt)
		end(nil)
		if !errors.Is(err, context.Canceled) || !errors.Is(context.Cause(attempt), errRedirected) {
			return err
		}
		c.logger.Info(errRedirected.Error() + "; joining them")
		leaving, cancel := context.WithTimeout(ctx, redirectLimit)
		c.host.Linger(leaving)
		cancel()
		c.host.Abandon()
		c.failed, c.hostFailed = make(chan error, 2), nil
		if err := c.newClient(); err != nil {
			return err
		}
	}
}

// reachEndpoint takes the endpoint's port if this launcher may, and founds a store there unless the job has one.
// It tries each time, since whoever has the port may be an earlier job's host that is closing.
func (c *runCluster) reachEndpoint(ctx context.Context) (err error) {
	if c.route.Shared() && ports.Refused(c.tryHosts(ctx)) { // their job has ended meanwhile
		c.host.Close()
		c.route.Learn(agent.Hosts{})
		c.atEndpoint = false
	}
	if err := c.reconsider(ctx); err != nil || c.listen == "" || c.atEndpoint {
		return err
	}
	if err := c.recall(ctx); err != nil {
		return err
	}
	listener, err := c.listenAtEndpoint()
	switch {
	case ports.InUse(err) && (c.launch.IsHost == nil || c.route.Shared()):
		return nil
	case err != nil:
		return fmt.Errorf("host the coordinator: %w; choose another port, or see that only one launcher is told to host", err)
	}
	if c.atEndpoint = true; c.route.Shared() {
		c.host.Forward(listener)
		return nil
	}
	c.host.Config = c.coordinatorConfig()
	if c.hostFailed, err = c.host.Found(ctx, listener); err != nil {
		return fmt.Errorf("host the coordinator: %w", err)
	}
	c.logger.Info("hosting the coordinator", "address", c.launch.Address)
	return nil
}

func (c *runCluster) listenAtEndpoint() (net.Listener, error) {
	listener, err := net.Listen("tcp", c.listen)
	if err != nil {
		return nil, err
	}
	return c.store.Share(listener), nil
}

// recall looks for the job where this machine's last launcher left it. The job's own
// launchers would soon send this one there, but a job that one node can form must not
// rely on that: it could form at once, or while they are out of reach.
func (c *runCluster) recall(ctx context.Context) error {
	if fewest, _ := c.launch.Job.Size(); fewest > 1 || c.route.Shared() {
		return nil
	}
	for _, hosts := range runs.HostsOf(c.launch.Job.Name, c.launch.Address) {
		c.route.Learn(hosts)
		err := c.tryHosts(ctx)
		if err == nil {
			return nil
		}
		if c.route.Learn(agent.Hosts{}); !ports.Refused(err) {
			return api.Errorf(api.CodeUnavailable, "job %s may still be running on other launchers (%v); if it is not, choose another --rdzv-id", c.launch.Job.Name, err)
		}
	}
	return nil
}

func (c *runCluster) tryHosts(ctx context.Context) error {
	conn, err := c.route.DialPast(ctx, address.Port(c.launch.Address))
	if err != nil {
		return err
	}
	return conn.Close()
}

// share lets this launcher be one of the hosts of a store, until stop is called.
func (c *runCluster) share(storeID string) (stop func()) {
	if c.route == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	c.host.Config, c.host.Endpoint = c.coordinatorConfig(), c.node.Coordinator
	var listen func() (net.Listener, error)
	if c.listen != "" {
		listen = c.listenAtEndpoint
	}
	var running sync.WaitGroup
	running.Go(func() { c.host.Serve(ctx, listen) })
	running.Go(func() {
		if c.awaitHosts(ctx, func(hosts agent.Hosts) bool { return hosts.Shared && hosts.StoreID != storeID }) {
			c.redirect()
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

// awaitHosts waits until what is known of the hosts meets a condition, and returns false if ctx ends first.
func (c *runCluster) awaitHosts(ctx context.Context, meets func(agent.Hosts) bool) bool {
	for ctx.Err() == nil {
		hosts, changed := c.route.Hosts()
		if meets(hosts) {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return false
}

// isInvited reports whether this launcher has been asked to be a host.
func (c *runCluster) isInvited(hosts agent.Hosts) bool {
	_, invited := hosts.Invited[c.host.Process]
	return invited
}
