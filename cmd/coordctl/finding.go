package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/runs"
)

// reading gives use a client of the coordinator that has the job which args name.
// That may be one of the user's own launchers', and then args become the job's own name.
func (g *globals) reading(cmd *cobra.Command, args []string, use func(*api.Client, []string) error) error {
	name, _ := namedJob(args)
	live, unreached := g.ownRuns(cmd, name)
	var err error
	if g.found, err = runs.Choose(live); err != nil {
		return err
	}
	if g.found != nil {
		args = []string{g.found.Job}
	}
	err = g.withClient(func(client *api.Client) error { return use(client, args) })
	if g.found != nil || !isAbsence(err) {
		return err
	}
	if unreached == nil && isUnreachable(err) && !cmd.Flags().Changed("coordinator") {
		unreached = errors.New("no such `coordctl run` of yours is running either; if one has failed, `coordctl logs` has its output")
	}
	return errors.Join(err, unreached)
}

// ownRuns returns the user's runs that a name, which may be empty, can mean. A
// coordinator that was typed is always meant. One that is set for every command
// is too, unless it lacks the job that is named.
func (g *globals) ownRuns(cmd *cobra.Command, name string) (live []runs.Live, unreached error) {
	set := cmd.Flags().Changed("coordinator")
	if g.coordinatorTyped || set && name == "" {
		return nil, nil
	}
	live, unreached = runs.Find(cmd.Context(), name)
	if set && len(live) > 0 && g.coordinatorHas(cmd.Context(), name) {
		return nil, nil
	}
	return live, unreached
}

func (g *globals) coordinatorHas(ctx context.Context, name string) bool {
	return nil == g.withClient(func(client *api.Client) error {
		_, err := client.Job(ctx, api.JobRef{Name: name})
		return err
	})
}

// isAbsence reports whether err says that there is no such job, or no coordinator that will tell of it.
func isAbsence(err error) bool {
	code := api.CodeOf(err)
	return isUnreachable(err) || errors.Is(err, errNoJobs) || code == api.CodeNotFound || code == api.CodeUnauthorized
}
