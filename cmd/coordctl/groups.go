package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/show"
	"github.com/rankcoord/rankcoord/cmd/internal/cli"
	"github.com/rankcoord/rankcoord/groups"
)

// groupsOptions holds the flags of `coordctl groups`.
type groupsOptions struct {
	*globals
	layout     layoutFlags
	rank       int
	kinds      []string
	labels     string
	all, check bool
	live       bool
}

func newGroupsCommand(g *globals) *cobra.Command {
	o := &groupsOptions{globals: g}
	cmd := &cobra.Command{
		Use:   "groups [JOB] [--check FILE...]",
		Short: "Show the communicator groups of a job, or of a layout with no cluster",
		Long: `Show the communicator groups of a job, or of a layout with no cluster.

Inside a worker it asks COORD_AGENT, unless --coordinator is given.
With --check it exits 1 if there is a difference.`,
		Example: `  coordctl groups llama --kind tp
  coordctl groups llama --rank 11 -o json
  coordctl groups llama --live
  coordctl groups --world-size 32 --parallel tp=2,pp=2
  coordctl groups --world-size 32 --mesh pp=2,dp=-1,tp=4 --rank 11
  coordctl groups llama --check maps/*.json`,
		Annotations: map[string]string{typedOnly: ""},
		Args: takes(func(cmd *cobra.Command, args []string) error {
			if o.check {
				return cobra.MinimumNArgs(1)(cmd, args)
			}
			return cobra.MaximumNArgs(1)(cmd, args)
		}),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
			if o.check {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return g.completeJob(cmd, args, prefix)
		},
		RunE: o.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	o.layout.add(flags)
	flags.IntVar(&o.rank, "rank", 0, "only the groups that hold rank `R`")
	flags.StringSliceVar(&o.kinds, "kind", nil, "only the groups of these `KINDS`, one to a row")
	flags.StringVar(&o.labels, "labels", "", "name the kinds in another `STYLE`: ascend")
	flags.BoolVar(&o.all, "all", false, "a row for each group, with every rank written out")
	flags.BoolVar(&o.check, "check", false, "compare the maps that workers wrote, in the FILE arguments, with the plan")
	for _, narrows := range []string{"rank", "kind", "all"} {
		cmd.MarkFlagsMutuallyExclusive("check", narrows)
	}
	flags.BoolVar(&o.live, "live", false, "ask the running workers which process groups they have built")
	for _, other := range []string{"check", "labels", "world-size", "parallel", "mesh"} {
		cmd.MarkFlagsMutuallyExclusive("live", other)
	}
	completeFlag(cmd, "labels", "ascend")
	return cmd
}

func (o *groupsOptions) run(cmd *cobra.Command, args []string) error {
	if o.live {
		return o.online(o.printLive)(cmd, args)
	}
	var files []string
	if o.check {
		args, files = splitJobFromFiles(args, o.layout.given())
	}
	m, err := o.groupsOf(cmd, args)
	if err != nil {
		return err
	}
	if m, err = m.Relabel(o.labels); err != nil {
		return cli.Usage(err)
	}
	if o.check {
		return o.checkFiles(cmd, m, files)
	}
	if m, err = m.Only(o.kinds...); err != nil {
		return cli.Usage(err)
	}
	if cmd.Flags().Changed("rank") {
		return o.printRank(cmd, m)
	}
	return o.printAll(cmd, m)
}

func (o *groupsOptions) groupsOf(cmd *cobra.Command, args []string) (m *groups.Map, err error) {
	if o.layout.given() {
		if len(args) > 0 {
			return nil, cli.Usage(errors.New("a job has its own layout: give either JOB, or --world-size with --parallel or --mesh"))
		}
		return o.layout.groups()
	}
	if job, ok := ownJob(cmd, args); ok {
		return groups.New(job.Spec.Layout, job.WorldSize)
	}
	err = o.reading(cmd, args, func(client *api.Client, args []string) error {
		job, err := findFormedJob(cmd.Context(), client, args)
		if err == nil {
			m, err = groups.New(job.Spec.Layout, job.WorldSize)
		}
		return err
	})
	return m, err
}

// ownJob lets a worker, which knows its agent but no coordinator, ask about its own job.
func ownJob(cmd *cobra.Command, args []string) (api.Job, bool) {
	agent, uid := os.Getenv("COORD_AGENT"), os.Getenv("COORD_JOB_UID")
	if agent == "" || uid == "" || cmd.Flags().Changed("coordinator") {
		return api.Job{}, false
	}
	client, err := api.NewAgentClient(agent)
	if err != nil {
		return api.Job{}, false
	}
	defer client.Close()
	jobs, _ := client.Jobs(cmd.Context()) // without them, the coordinator is asked
	at := slices.IndexFunc(jobs, func(job api.Job) bool { return job.UID == uid && (len(args) == 0 || args[0] == job.Name) })
	if at < 0 {
		return api.Job{}, false
	}
	return jobs[at], true
}

func (o *groupsOptions) printRank(cmd *cobra.Command, m *groups.Map) error {
	if err := checkRank(o.rank, m.WorldSize()); err != nil {
		return err
	}
	if o.output == formatJSON {
		return m.WriteRank(cmd.OutOrStdout(), o.rank)
	}
	return o.printTable(cmd, func(w io.Writer) bool { return show.RankGroups(w, m, o.rank, o.all) })
}

func (o *groupsOptions) printAll(cmd *cobra.Command, m *groups.Map) error {
	switch {
	case o.output == formatJSON:
		return m.WriteAll(cmd.OutOrStdout())
	case o.all || len(o.kinds) > 0:
		return o.printTable(cmd, func(w io.Writer) bool { return show.Groups(w, m, o.all) })
	default:
		return o.printTable(cmd, func(w io.Writer) bool { return show.Kinds(w, m) })
	}
}

func (o *groupsOptions) printTable(cmd *cobra.Command, table func(io.Writer) (elided bool)) error {
	var elided bool
	err := printText(cmd, func(w io.Writer) { elided = table(w) })
	if elided {
		notef(cmd, "some are left out: narrow with --kind or --rank, or see everything with --all or -o json")
	}
	return err
}

func checkRank(rank, world int) error {
	if rank < 0 || rank >= world {
		return cli.Usage(fmt.Errorf("there is no rank %d: the ranks are 0 to %d", rank, world-1))
	}
	return nil
}
