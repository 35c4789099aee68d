package main

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/runs"
	"github.com/rankcoord/rankcoord/internal/trust"
	"github.com/rankcoord/rankcoord/launcher/cmdline"
)

const (
	// mostRecorders spares a shared home: in a job of more nodes, only a launcher that hosts writes a record.
	mostRecorders = 16
	// recordLimit keeps a home folder that hangs from holding up a launcher's exit.
	recordLimit = 2 * time.Second
)

// announce tells the user how to see the job, and lets their commands find it until withdraw is called.
func (c *runCluster) announce(job api.Job) (withdraw func(context.Context)) {
	const see = "see this job from another terminal"
	command := "coordctl status " + job.Name
	if c.launch.Way == cmdline.Standing {
		c.logger.Info(see, "command", command+" --coordinator "+c.launch.Address)
		return func(context.Context) {}
	}
	c.logger.Info(see, "command", command)
	_, most := job.Spec.Size()
	records := make(chan bool, 1)

	running, stop := context.WithCancel(context.Background())
	secret, _ := trust.Parse(c.node.Secret) // the client has accepted it
	name := runs.Name{Job: job.Name, UID: job.UID, Aliases: c.aliases()}
	addresses := slices.Concat(strings.Split(c.launch.Address, ","), strings.Split(c.node.Coordinator, ","), c.openToLoginNodes(running))
	var writing sync.WaitGroup
	writing.Go(func() {
		recording := c.server != nil || c.atEndpoint || most <= mostRecorders || c.awaitHosts(running, c.isInvited)
		if records <- recording; !recording {
			return
		}
		if err := runs.New(name, slices.Compact(addresses), secret).Keep(running, c.route.Hosts); err != nil {
			c.logger.Info("other terminals will not find this job; set XDG_STATE_HOME to a folder that can be written", "cause", err)
		}
	})
	return func(ctx context.Context) {
		if stop(); !<-records {
			return
		}
		ctx, cancel := context.WithTimeout(ctx, recordLimit)
		defer cancel()
		failures, _ := c.client.Failures(ctx, job.Name) // the launcher prints the last one anyway
		written := make(chan struct{})
		go func() {
			writing.Wait()
			_ = runs.SaveFailures(name, failures) // Keep has told of a folder that cannot be written
			close(written)
		}()
		select {
		case <-written:
		case <-time.After(recordLimit):
		}
	}
}
