package main

import (
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/show"
	"github.com/rankcoord/rankcoord/launcher"
	"github.com/rankcoord/rankcoord/launcher/cmdline"
)

// sharePoll is how long a node's share may be on its way once the job runs.
const sharePoll = 2 * time.Second

// checkSlurm waits for the job to form, and refuses a task that Slurm has started on other
// hardware than the plan's. Such a task would wait for ever, and the other ranks for it.
func (o *envOptions) checkSlurm(cmd *cobra.Command, agent *launcher.Agent) error {
	task, err := cmdline.ReadSlurmTask(os.Getenv)
	if task == nil {
		return err
	}
	noRanks := 0
	a, err := o.fetch(cmd.Context(), agent, show.NewProgress(cmd.ErrOrStderr()), sharePoll, func(err error) bool {
		if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.NoRanks {
			noRanks++
		} else {
			noRanks = 0
		}
		return noRanks > 1
	})
	if noRanks > 1 {
		return task.OtherNodes(err)
	} else if err != nil {
		return adviseIfUnreachable(err, agentAdvice)
	}
	warning, err := task.Check(a)
	if err != nil {
		return err
	}
	if warning != "" {
		notef(cmd, "warning: %s", warning)
	}
	if _, err := agent.Fit(cmd.Context(), a); err != nil {
		return task.OtherDevices(err)
	}
	return nil
}
