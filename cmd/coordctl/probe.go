package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/show"
	"github.com/rankcoord/rankcoord/cmd/internal/cli"
	"github.com/rankcoord/rankcoord/cmd/internal/nodeflags"
	"github.com/rankcoord/rankcoord/probe"
	"github.com/rankcoord/rankcoord/probe/device"
)

func newProbeCommand(g *globals) *cobra.Command {
	var (
		opts             probe.Options
		selector, prefer string
		usable           int
	)
	cmd := &cobra.Command{
		Use:   "probe",
		Short: "Describe this machine's devices; needs no cluster",
		Example: `  coordctl probe
  coordctl probe --usable 4 -o json`,
		Args:              takes(cobra.NoArgs),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if opts.Device, err = device.ParseSelector(selector); err != nil {
				return cli.Usage(err)
			}
			if opts.Prefer, err = device.ParseKinds(prefer); err != nil {
				return cli.Usage(err)
			}
			if usable < -1 {
				return cli.Usage(fmt.Errorf("--usable is %d: give a count, or -1 for all", usable))
			}
			opts.Name, _ = os.Hostname() // it only tells made-up devices apart
			report, err := readDevices(cmd.Context(), opts, usable)
			if err != nil {
				return err
			}
			if !cmd.Flags().Changed("usable") {
				return g.print(cmd, report, func(w io.Writer) { show.Probe(w, report) })
			}
			if report.Devices, err = report.Usable(usable); err != nil {
				return err
			}
			return g.print(cmd, report, func(w io.Writer) { show.Devices(w, report.Devices) })
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&usable, "usable", 0, "list only the first `N` usable devices, or fail; -1 is all")
	flags.StringVar(&selector, "device", "", nodeflags.DeviceUsage)
	flags.StringVar(&prefer, "prefer", "", "the `KINDS` of device in order of preference, as in directml,gpu,cpu")
	flags.BoolVar(&opts.AllowBusy, "allow-busy", false, "take devices that another program is using")
	flags.StringVar(&opts.FatalXids, "fatal-xids", "", nodeflags.FatalXidsUsage)
	flags.StringVar(&opts.Simulate, "simulate", "", "use made-up `DEVICES`, as in gpu=8")
	return cmd
}

// readDevices looks again if fewer than wanted seem free.
func readDevices(ctx context.Context, opts probe.Options, wanted int) (probe.Report, error) {
	prober, err := probe.New(opts)
	if err != nil {
		return probe.Report{}, cli.Usage(err)
	}
	defer prober.Close()
	report, _ := prober.Confirm(ctx, prober.Probe(ctx), func(r probe.Report) error { _, err := r.Usable(wanted); return err })
	return report, ctx.Err()
}
