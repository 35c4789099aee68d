// Command coordctl submits and inspects rankcoord's jobs, and starts their workers.
package main

import (
	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/cmd/internal/cli"
	"github.com/rankcoord/rankcoord/internal/install"
)

func main() {
	fillSlurmEnvironment()
	cli.Main(newCommand())
}

func newCommand() *cobra.Command {
	g := new(globals)
	root := &cobra.Command{
		Use:   "coordctl",
		Short: "Submit and inspect jobs, and start their workers",
		Long: `Submit and inspect jobs, and start their workers.

JOB defaults to COORD_JOB, or else to the only job, or the only one that is not over.
Commands that only read also find your own "coordctl run".`,
		Version:           install.Version(),
		PersistentPreRunE: g.applySettings,
	}
	g.add(root)

	addGroup(root, "Workers",
		newRunCommand(), newWorkCommand(g),
		newEnvCommand(g),
	)
	addGroup(root, "Jobs",
		newSubmitCommand(g),
		newPlanCommand(g),
		newJobsCommand(g),
		newStatusCommand(g),
		newRanksCommand(g),
		newGroupsCommand(g),
		newStacksCommand(g),
		newEventsCommand(g),
		newLogsCommand(g),
		newExportCommand(g),
		newRestartCommand(g),
		newDeleteCommand(g),
	)
	addGroup(root, "Cluster",
		newNodesCommand(g),
		newUICommand(g),
		newDrainCommand(g),
		newUndrainCommand(g),
		newForgetCommand(g),
		newProbeCommand(g),
		newSecretCommand(g),
	)
	root.AddCommand(newVersionCommand(g))
	root.AddCommand(helpTopics()...)
	return root
}

// addGroup adds commands under one heading of the help.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}
