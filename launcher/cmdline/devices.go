package cmdline

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe"
	"github.com/rankcoord/rankcoord/probe/device"
)

// ChooseDevices settles which devices this node offers, given the value of
// --device. That flag overrides the job file.
func (l *Launch) ChooseDevices(flag string) (device.Selector, error) {
	if l.noDevices = l.noDevices || strings.EqualFold(strings.TrimSpace(flag), "none"); l.noDevices {
		if l.Procs.Count == 0 && l.Procs.Kind != device.CPU {
			return device.Selector{}, errors.New("--device none probes nothing, so there are no devices to count; give --nproc-per-node a number")
		}
		flag = string(device.CPU) // which claims nothing and sets no mask
	}
	chosen, err := device.ParseSelector(flag)
	if err != nil {
		return chosen, fmt.Errorf("--device: %w", err)
	}
	if inFile, _ := device.ParseSelector(l.Job.Device); chosen.Kind == "" {
		chosen = inFile
	} else {
		l.Job.Device = "auto"
	}
	counted := l.Procs.Kind
	if counted != "" && counted != device.CPU && chosen.Kind != "" && chosen.Kind != counted {
		return chosen, fmt.Errorf("--nproc-per-node %s counts other devices than %s; use --nproc-per-node auto", counted, chosen)
	}
	chosen.Kind = cmp.Or(chosen.Kind, counted)
	return chosen, nil
}

// Fit is how this node's workers fit its devices.
type Fit struct {
	// Procs is the number of workers, or 0 for one on each device.
	Procs int
	// Shared, if not 0, is how many devices they share, for want of one each.
	Shared int
	// NoAccelerator marks workers that run on the CPU for want of anything else.
	NoAccelerator bool
}

// Fit counts this node's workers, given a report made with opts. It refuses
// what waiting could not mend. A job of one node has nobody else to wait for,
// so there it refuses occupied devices too.
func (l *Launch) Fit(report probe.Report, opts probe.Options) (Fit, error) {
	fit := Fit{Procs: l.Procs.Count}
	cpu := onCPU(report, opts)
	if l.Procs.PerCore && (cpu || l.Procs.Kind == device.CPU) {
		fit.Procs = report.Cores
	}
	if cpu {
		fit.NoAccelerator = opts.Device.Kind == "" && report.Warning != ""
		return fit, l.checkWorld(device.CPU, max(fit.Procs, 1))
	}

	// "One for each device" counts those that have failed or are missing too,
	// or the job would be smaller than was asked for.
	offered, named := ofPreferredKind(report.Devices), opts.Device.Indices
	procs := cmp.Or(fit.Procs, max(max(len(offered), len(named))/l.Job.DevicesPerProc, 1))
	needed := procs * l.Job.DevicesPerProc
	if l.Job.DevicesPerProc == 1 && len(offered) > 0 && len(named) <= len(offered) && procs > len(offered) {
		needed, fit.Shared = len(offered), len(offered)
	}
	if inFile, _ := device.ParseSelector(l.Job.Device); len(inFile.Indices) > 0 && needed < len(offered) {
		// A job file's list is taken from its start, while that of --device is all on offer.
		offered = offered[:needed]
		report.Devices = offered
	}
	_, most := l.Job.Size()
	switch _, err := report.Usable(needed); {
	case errors.Is(err, probe.ErrOccupied) && most == 1:
		return fit, l.explainShortage(err, offered, needed)
	case errors.Is(err, probe.ErrTooFew) && len(named) > len(offered):
		return fit, fmt.Errorf("%s was asked for, but %w; see `coordctl probe`, or name fewer", opts.Device, err)
	case errors.Is(err, probe.ErrTooFew):
		return fit, fmt.Errorf("%w; lower %s", err, l.sizeFlag(len(offered)))
	case errors.Is(err, probe.ErrNoneVisible):
		return fit, fmt.Errorf("%s was asked for, but %w; see `coordctl probe`", opts.Device, err)
	}
	return fit, l.checkWorld(offered[0].Kind, procs)
}

// onCPU reports whether the CPU was chosen, or no accelerator is preferred to
// it. One that is merely busy still is: a job must not creep along without it.
func onCPU(report probe.Report, opts probe.Options) bool {
	if opts.Device.Kind != "" {
		return opts.Device.Kind == device.CPU
	}
	if len(report.Devices) == 0 {
		return true
	}
	cpu := slices.Index(opts.Prefer, device.CPU)
	return cpu >= 0 && !slices.Contains(opts.Prefer[:cpu], report.Devices[0].Kind)
}

func ofPreferredKind(devices []device.Device) []device.Device {
	return slices.DeleteFunc(slices.Clone(devices), func(d device.Device) bool { return d.Kind != devices[0].Kind })
}

// sizeFlag names the flag that must come down for the workers to fit some devices.
func (l *Launch) sizeFlag(devices int) string {
	if devices < l.Job.DevicesPerProc {
		return "--devices-per-proc"
	}
	return "--nproc-per-node"
}

// explainShortage says what to do when too few of the offered devices are free.
// It names only remedies that would work: sharing is none if too few work at all.
func (l *Launch) explainShortage(err error, offered []device.Device, needed int) error {
	var failed, remedies []string
	free := 0
	for _, d := range offered {
		if d.Health == device.Failed {
			failed = append(failed, fmt.Sprintf("%s:%d has failed (%s)", d.Kind, d.Index, d.Reason))
		} else if d.Usable {
			free++
		}
	}
	if working := len(offered) - len(failed); working < needed {
		err = fmt.Errorf("%s, so this node has %d of the %d devices that were asked for", strings.Join(failed, ", "), working, needed)
	} else if !l.Job.AllowBusy {
		remedies = append(remedies, "share them with --allow-busy")
	}
	if procs := free / l.Job.DevicesPerProc; procs > 0 {
		remedies = append(remedies, fmt.Sprintf("run on the rest with --nproc-per-node %d", procs))
	}
	if strings.Contains(strings.Join(failed, ""), "ECC") {
		remedies = append(remedies, "accept the risk of ECC errors with --fatal-xids=-ecc")
	}
	if len(remedies) == 0 {
		remedies = append(remedies, "see `coordctl probe`")
	}
	return fmt.Errorf("%w; %s", err, strings.Join(remedies, ", or "))
}

// checkWorld refuses a framework that cannot start, and a layout that cannot fit where this node is the whole world.
func (l *Launch) checkWorld(kind device.Kind, procs int) error {
	_, most := l.Job.Size()
	if err := model.CheckFramework(l.Job.Framework, kind, most*procs); err != nil || most > 1 {
		return err
	}
	if _, err := groups.New(l.Job.Layout, procs); err != nil {
		return api.Errorf(api.CodeInvalid, "%v; change the layout or --nproc-per-node", err)
	}
	return nil
}
