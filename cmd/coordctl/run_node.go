package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/cmd/internal/cli"
	"github.com/rankcoord/rankcoord/internal/address"
	"github.com/rankcoord/rankcoord/internal/jobfile"
	"github.com/rankcoord/rankcoord/probe"
)

// describeNode completes the agent's settings and counts this node's workers.
// It changes nothing, so that a mistake costs the other launchers nothing.
func (c *runCluster) describeNode(ctx context.Context) (err error) {
	node, launch := &c.node, c.launch
	if node.Name = cmp.Or(node.Name, launch.NodeName); node.Name != "" {
		if err := jobfile.CheckName("node", node.Name); err != nil {
			return err
		}
	}
	if node.Advertise == "" && launch.LocalAddr != "" {
		if node.Advertise, err = resolveLocalAddr(ctx, launch.LocalAddr); err != nil {
			return cli.Usage(err)
		}
	}
	if node.Advertise != "" {
		if _, _, err := address.Advertise(node.Advertise, ""); err != nil {
			return cli.Usage(err)
		}
	}

	opts := probe.Options{Prefer: node.Prefer, AllowBusy: launch.Job.AllowBusy, Simulate: node.Simulate, Name: node.Name}
	if opts.Device, err = launch.ChooseDevices(node.Device); err != nil {
		return cli.Usage(err)
	}
	node.Device, node.AllowBusy = opts.Device.String(), opts.AllowBusy
	prober, err := probe.New(opts)
	if err != nil {
		return cli.Usage(err)
	}
	defer prober.Close()
	report := prober.Probe(ctx)
	fit, err := launch.Fit(report, opts)
	if failure := report.Failure(); fit.NoAccelerator && failure != "" {
		return fmt.Errorf("cannot tell which accelerators this machine has: %s; mend that, or run on the CPU with --device cpu", failure)
	}
	if err != nil {
		return err
	}
	if fit.NoAccelerator {
		c.logger.Warn("no accelerator was found, so the workers run on the CPU; `coordctl probe` says why, and --device cpu silences this")
	}
	c.procs = fit.Procs
	return nil
}

// resolveLocalAddr turns torchrun's --local-addr into an IP address. It returns ""
// for a name that only this machine maps to loopback, which leaves the choice to the route.
func resolveLocalAddr(ctx context.Context, host string) (string, error) {
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", strings.Trim(host, "[]"))
	if err != nil {
		return "", fmt.Errorf("--local-addr: %w; give an IP address", err)
	}
	for i := range ips {
		ips[i] = ips[i].Unmap()
	}
	ips = slices.DeleteFunc(ips, func(ip netip.Addr) bool { return ip.IsLoopback() && !address.IsLoopback(host) })
	if len(ips) == 0 {
		return "", nil
	}
	return slices.MinFunc(ips, netip.Addr.Compare).String(), nil // IPv4 first
}
