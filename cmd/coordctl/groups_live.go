package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/show"
	"github.com/rankcoord/rankcoord/cmd/internal/cli"
	"github.com/rankcoord/rankcoord/groups"
)

// printLive is `coordctl groups --live`.
func (o *groupsOptions) printLive(cmd *cobra.Command, client *api.Client, args []string) error {
	job, err := findRunningJob(cmd, client, args)
	if err != nil {
		return err
	}
	live, err := client.LiveGroups(cmd.Context(), refOf(job))
	if err == nil {
		err = noteMissing(cmd, live.Missing, len(live.Groups) == 0)
	}
	if err != nil {
		return err
	}
	if len(live.Groups) == 0 {
		return fmt.Errorf("no worker of job %s has a process group of torch.distributed yet", job.Name)
	}
	for _, kind := range o.kinds {
		if !slices.ContainsFunc(live.Groups, func(g groups.Group) bool { return g.Kind == kind }) {
			return cli.Usage(fmt.Errorf("the workers have built no group of the kind %q: leave --kind out to see which they have", kind))
		}
	}
	unwanted := func(kind string) bool { return len(o.kinds) > 0 && !slices.Contains(o.kinds, kind) }
	live.Groups = slices.DeleteFunc(live.Groups, func(g groups.Group) bool { return unwanted(g.Kind) })
	live.Locality = slices.DeleteFunc(live.Locality, func(l api.Locality) bool { return unwanted(l.Kind) })

	var result any = live
	if cmd.Flags().Changed("rank") {
		if err := checkRank(o.rank, live.WorldSize); err != nil {
			return err
		}
		live.Groups, live.Locality = slices.DeleteFunc(live.Groups, func(g groups.Group) bool { return !slices.Contains(g.Ranks, o.rank) }), nil
		result = ownGroups(live.Groups, o.rank)
	}
	if o.output == formatJSON {
		return o.print(cmd, result, nil)
	}
	return o.printTable(cmd, func(w io.Writer) bool { return show.LiveGroups(w, live, o.all) })
}

// ownGroups has the form that groups.Map's WriteRank writes.
func ownGroups(own []groups.Group, rank int) map[string]api.RankGroup {
	byComm := map[string]api.RankGroup{}
	for _, g := range own {
		byComm[g.Comm] = api.RankGroup{GroupName: g.Kind, GroupRank: slices.Index(g.Ranks, rank), GlobalRanks: g.Ranks}
	}
	return byComm
}
