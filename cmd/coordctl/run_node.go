package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/rankcoord/rankcoord/agent"
	"github.com/rankcoord/rankcoord/cmd/internal/cli"
	"github.com/rankcoord/rankcoord/internal/address"
	"github.com/rankcoord/rankcoord/launcher/cmdline"
	"github.com/rankcoord/rankcoord/probe"
	"github.com/rankcoord/rankcoord/probe/device"
)

// describeNode completes the agent's settings and counts this node's workers.
// It changes nothing, so that a mistake costs the other launchers nothing.
func (c *runCluster) describeNode(ctx context.Context) (err error) {
	node, launch := &c.node, c.launch
	node.Name = cmp.Or(node.Name, launch.NodeName)
	if node.Advertise == "" && launch.LocalAddr != "" {
		if node.Advertise, err = cmdline.ResolveLocalAddr(ctx, launch.LocalAddr); err != nil {
			return cli.Usage(err)
		}
	}
	if node.Advertise != "" {
		if _, _, err := address.Advertise(node.Advertise, ""); err != nil {
			return cli.Usage(err)
		}
	}

	chosen, err := launch.ChooseDevices(node.Device)
	if err != nil {
		return cli.Usage(err)
	}
	node.Device, node.AllowBusy = chosen.String(), launch.Job.AllowBusy
	if c.devices, err = agent.ReadDevices(ctx, *node); err != nil {
		return err
	}
	node.Name = c.devices.Options.Name
	var fit cmdline.Fit
	report, err := c.devices.Confirm(ctx, c.devices.First, func(r probe.Report) (err error) {
		fit, err = launch.Fit(r, c.devices.Options)
		return err
	})
	c.devices.First = report
	if failure := report.Failure(); fit.NoAccelerator && failure != "" {
		return fmt.Errorf("cannot tell which accelerators this machine has: %s; mend that, leave devices to the script with --device none, or run on the CPU with --device cpu", failure)
	}
	if err != nil {
		return err
	}
	if fit.NoAccelerator {
		c.logger.Warn("no accelerator was found, so the workers run on the CPU; `coordctl probe` says why, and --device cpu silences this")
	}
	if len(report.Devices) > 0 { // others may be missing, as when a mask names one that is not there
		for _, note := range report.Notes {
			c.logger.Warn(note)
		}
	}
	if fit.Shared > 0 {
		c.logger.Warn("there are more workers than devices, so they share them; a script must then not choose its device by LOCAL_RANK alone", "workers", fit.Procs, "devices", fit.Shared)
	}
	c.procs, launch.Settings.SharedDevices = fit.Procs, fit.Shared
	// A standing coordinator keeps its jobs apart by itself, and a job of several nodes does best on the same devices of each.
	if _, most := launch.Job.Size(); most == 1 && launch.Way != cmdline.Standing && chosen.Kind != device.CPU {
		if shared := c.devices.Reserve(cmp.Or(fit.Shared, fit.Procs*launch.Job.DevicesPerProc, len(report.Devices))); shared > 0 {
			c.logger.Warn("too few devices are left, so this job shares some with another `coordctl run`", "shared", shared)
		}
	}
	return nil
}
