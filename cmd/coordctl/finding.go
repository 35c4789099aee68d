package main

import (
	"context"
	"errors"
	"fmt"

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
		unreached = noSuchRun(cmd.Context(), name)
	}
	return errors.Join(unreached, err)
}

func noSuchRun(ctx context.Context, name string) error {
	live, _ := runs.Find(ctx, "")
	if len(live) == 0 {
		return errors.New("no `coordctl run` of yours is running; if one has failed, `coordctl logs` has its output")
	}
	return fmt.Errorf("none of your runs is named %.64q; `coordctl jobs` lists them", name)
}

// aboutCluster is online for a command that names no job: one of the user's runs stands in only where there is no coordd.
func (g *globals) aboutCluster(run func(*cobra.Command, *api.Client, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		err := g.withClient(func(client *api.Client) error { return run(cmd, client, args) })
		if isAbsence(err) && !cmd.Flags().Changed("coordinator") {
			return g.online(run)(cmd, args)
		}
		return err
	}
}

// allJobs lists the coordinator's jobs, and then the user's own runs.
func (g *globals) allJobs(cmd *cobra.Command) (jobs []api.Job, err error) {
	err = g.withClient(func(client *api.Client) (err error) {
		jobs, err = client.Jobs(cmd.Context())
		return err
	})
	live, unreached := g.ownRuns(cmd, "")
	if unreached != nil {
		notef(cmd, "%v", unreached)
	}
	for _, run := range live {
		jobs = append(jobs, run.Status)
	}
	if len(live) > 0 && isAbsence(err) {
		return jobs, nil
	}
	return jobs, err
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
