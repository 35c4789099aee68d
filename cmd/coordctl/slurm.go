package main

import (
	"cmp"
	"context"
	"net"
	"os"
	"os/user"
	"slices"
	"strconv"

	"github.com/rankcoord/rankcoord/internal/address"
	"github.com/rankcoord/rankcoord/internal/ports"
	"github.com/rankcoord/rankcoord/launcher/cmdline"
)

// fillSlurmEnvironment gives a task of `srun --export=NONE` the two variables without which
// launchers cannot meet: their secret is in HOME, and only scontrol may know the first node's address.
func fillSlurmEnvironment() {
	if slurmJob() == "" {
		return
	}
	if os.Getenv("PATH") == "" {
		_ = os.Setenv("PATH", "/usr/local/bin:/usr/bin:/bin")
	}
	if os.Getenv("HOME") != "" {
		return
	}
	// Without an account, whatever needs a home says what to give instead.
	if account, err := user.Current(); err == nil {
		_ = os.Setenv("HOME", account.HomeDir)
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
