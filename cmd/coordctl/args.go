package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/internal/cli"
	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/jobfile"
)

var errNoJobs = errors.New("there are no jobs: `coordctl submit FILE` creates one")

// takes checks the number of arguments, and shows the command's form if it is wrong.
func takes(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if check(cmd, args) != nil {
			return fmt.Errorf("usage: %s", strings.TrimSuffix(cmd.UseLine(), " [flags]"))
		}
		return nil
	}
}

// namedJob returns the name in args, else in COORD_JOB.
func namedJob(args []string) (name string, given bool) {
	if len(args) > 0 {
		return args[0], true
	}
	name = strings.TrimSpace(os.Getenv("COORD_JOB"))
	return name, name != ""
}

// chooseJob returns the job that is named, else the only one that client knows.
func chooseJob(ctx context.Context, client *api.Client, args []string) (api.JobRef, error) {
	if name, given := namedJob(args); given {
		return api.JobRef{Name: name}, jobfile.CheckName("job", name)
	}
	jobs, err := client.Jobs(ctx)
	if err != nil {
		return api.JobRef{}, err
	}
	return onlyJob(jobs)
}

// onlyJob overlooks the jobs that are over, if that leaves one.
func onlyJob(jobs []api.Job) (api.JobRef, error) {
	if live := slices.DeleteFunc(slices.Clone(jobs), func(job api.Job) bool { return job.State.Over() }); len(live) == 1 {
		jobs = live
	}
	switch len(jobs) {
	case 0:
		return api.JobRef{}, errNoJobs
	case 1:
		return api.JobRef{Name: jobs[0].Name}, nil
	}
	names := make([]string, len(jobs))
	for i, job := range jobs {
		names[i] = job.Name
	}
	return api.JobRef{}, api.Errorf(api.CodeInvalid, "there are %d jobs (%s): name one, or set COORD_JOB", len(jobs), hostlist.Brief(names))
}

// findJob returns the status of the job that chooseJob picks.
func findJob(ctx context.Context, client *api.Client, args []string) (api.Job, error) {
	ref, err := chooseJob(ctx, client, args)
	if err != nil {
		return api.Job{}, err
	}
	return client.Job(ctx, ref)
}

// findFormedJob is findJob for a command that needs the job's world size.
func findFormedJob(ctx context.Context, client *api.Client, args []string) (api.Job, error) {
	job, err := findJob(ctx, client, args)
	if err == nil && job.Generation == 0 {
		err = fmt.Errorf("job %s has not formed: %s", job.Name, job.Reason)
	}
	return job, err
}

// refOf pins later requests to this job, and not to another that takes its name.
func refOf(job api.Job) api.JobRef { return api.JobRef{Name: job.Name, UID: job.UID} }

// readJob reads a job file, or standard input if path is "-".
func readJob(path string) (api.JobSpec, error) {
	spec, err := jobfile.Read(path)
	if err != nil {
		return spec, cli.Usage(err)
	}
	if spec, err = jobfile.Check(spec); err != nil && path != "-" {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return spec, cli.Usage(err)
}
