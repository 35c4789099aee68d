package main

import (
	"cmp"
	"context"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/runs"
	"github.com/rankcoord/rankcoord/internal/address"
	"github.com/rankcoord/rankcoord/internal/ports"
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

func slurmJob() string { return cmp.Or(os.Getenv("SLURM_JOB_ID"), os.Getenv("SLURM_JOBID")) }

// aliases are the other names by which the user knows the job.
func (c *runCluster) aliases() []string {
	if id := slurmJob(); id != "" {
		return []string{c.launch.RunID, id, "slurm-" + id, os.Getenv("SLURM_JOB_NAME")}
	}
	return []string{c.launch.RunID}
}

// openToLoginNodes serves a Slurm job's coordinator beyond loopback until ctx
// ends, since its user sits at another machine. It returns the new addresses.
func (c *runCluster) openToLoginNodes(ctx context.Context) (addresses []string) {
	if c.launch.Way != cmdline.Standalone || slurmJob() == "" {
		return nil
	}
	listener, err := ports.Listen("", c.ports)
	if err != nil {
		c.logger.Info("this job can be seen only from this machine", "cause", err)
		return nil
	}
	go func() { _ = c.server.ServeAlso(ctx, listener) }() // the job does not depend on it

	hosts := []string{c.node.Advertise}
	if outward, err := address.Outward(); err == nil {
		hosts = append(hosts, outward.String())
	}
	if name, err := os.Hostname(); err == nil {
		hosts = append(hosts, name)
	}
	for _, host := range slices.DeleteFunc(hosts, func(host string) bool { return host == "" }) {
		addresses = append(addresses, net.JoinHostPort(host, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)))
	}
	return addresses
}
