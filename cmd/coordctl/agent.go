package main

import (
	"context"
	"errors"
	"log/slog"

	"github.com/spf13/pflag"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/internal/cli"
	"github.com/rankcoord/rankcoord/launcher"
)

const agentAdvice = "start coord-agent on this node, or say where it is with --agent or COORD_AGENT"

func addAgentFlag(flags *pflag.FlagSet, addr *string) {
	flags.StringVar(addr, "agent", "127.0.0.1:7480", "the agent's `ADDR`, or the path of its socket")
}

// agentAt returns the way to this node's agent, and to the job that args names
// or else the only one that has ranks there. The caller closes its Client.
func (g *globals) agentAt(addr string, args []string) (*launcher.Agent, error) {
	credentials, err := g.credentials()
	if err != nil {
		return nil, err
	}
	client, err := api.NewAgentClient(addr, credentials...)
	if err != nil {
		return nil, cli.Usage(err)
	}
	choose := func(ctx context.Context) (api.JobRef, error) {
		ref, err := chooseJob(ctx, client, args)
		if errors.Is(err, errNoJobs) {
			err = api.Errorf(api.CodeNotFound, "no job has ranks on this node: `coordctl jobs` says why")
		}
		return ref, err
	}
	return &launcher.Agent{Addr: addr, Client: client, ChooseJob: choose, Logger: slog.New(slog.DiscardHandler)}, nil
}
