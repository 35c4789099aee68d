package main

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/runs"
	"github.com/rankcoord/rankcoord/cmd/internal/cli"
	"github.com/rankcoord/rankcoord/internal/document"
	"github.com/rankcoord/rankcoord/internal/trust"
)

// globals holds the flags that every command takes.
type globals struct {
	coordinator       string
	output            format
	secret            cli.SecretFlag
	tokenFile, cacert string

	// coordinatorTyped tells a --coordinator on the command line from one that a variable or a file has set.
	coordinatorTyped bool
	// found, if set, is the user's own run, whose coordinator and credentials take the place of the flags'.
	found *runs.Live
}

func (g *globals) add(root *cobra.Command) {
	g.output = formatTable
	flags := root.PersistentFlags()
	flags.StringVar(&g.coordinator, "coordinator", "127.0.0.1:7470", "the coordinators' `ADDRS`, separated by commas")
	flags.VarP(&g.output, "output", "o", "the `FORMAT` of results: table or json")
	g.secret.Add(flags)
	flags.StringVar(&g.tokenFile, "token-file", "", "without the secret: a `FILE` from 'coordctl secret token' (default: COORD_TOKEN)")
	flags.StringVar(&g.cacert, "cacert", "", "without the secret: a `FILE` with the coordinator's authority, as from 'coordctl secret ca'")
	cli.AddConfigFlag(flags)
	completeFlag(root, "output", string(formatTable), string(formatJSON))
}

// applySettings notes what was typed, before variables and the settings file add theirs.
func (g *globals) applySettings(cmd *cobra.Command, _ []string) error {
	g.coordinatorTyped = cmd.Flags().Changed("coordinator")
	return applySettings(cmd)
}

// connect returns a client of the coordinators, which the caller closes.
func (g *globals) connect() (*api.Client, error) {
	if g.found != nil {
		return g.found.Connect(g.found.Address)
	}
	credentials, err := g.credentials()
	if err != nil {
		return nil, err
	}
	client, err := api.NewClient(g.coordinator, credentials...)
	return client, cli.Usage(err)
}

// online gives a command that only reads a client of the coordinator that has the job which it names.
func (g *globals) online(run func(*cobra.Command, *api.Client, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return g.reading(cmd, args, func(client *api.Client, args []string) error { return run(cmd, client, args) })
	}
}

// changing gives a command a client of the coordinators in --coordinator. What changes a cluster never looks for one.
func (g *globals) changing(run func(*cobra.Command, *api.Client, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return g.withClient(func(client *api.Client) error { return run(cmd, client, args) })
	}
}

func (g *globals) withClient(use func(*api.Client) error) error {
	client, err := g.connect()
	if err != nil {
		return err
	}
	defer client.Close()
	err = use(client)
	if api.CodeOf(err) == api.CodeUnauthorized && g.cacert == "" && cmp.Or(g.tokenFile, os.Getenv("COORD_TOKEN")) != "" {
		return fmt.Errorf("%w\nwithout the secret, a token also needs --cacert, with what `coordctl secret ca` prints", err)
	}
	return adviseIfUnreachable(err, "start coordd, or say where it is with --coordinator or COORD_COORDINATOR; for a job of `coordctl run`, that is its --rdzv-endpoint")
}

func adviseIfUnreachable(err error, advice string) error {
	if isUnreachable(err) {
		return fmt.Errorf("%w\n%s", err, advice)
	}
	return err
}

func isUnreachable(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial"
}

// credentials reads the secret, and the token and authority that stand in for it.
func (g *globals) credentials() ([]api.Option, error) {
	secret, secretErr := g.secret.Load()
	token, tokenErr := g.token()
	authority, authorityErr := g.authority()
	return []api.Option{api.WithSecret(secret), api.WithToken(token), api.WithTLS(authority)}, cli.Usage(errors.Join(secretErr, tokenErr, authorityErr))
}

func (g *globals) token() (string, error) {
	source, text := "COORD_TOKEN", os.Getenv("COORD_TOKEN")
	if g.tokenFile != "" {
		var err error
		if text, err = document.ReadFile(g.tokenFile); err != nil {
			return "", fmt.Errorf("--token-file: %w", err)
		}
		source = g.tokenFile
	}
	token := strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	if token == "" && g.tokenFile != "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("%s does not hold a token: `coordctl secret token` prints one", source)
	}
	return token, nil
}

// authority returns nil if there is no --cacert.
func (g *globals) authority() (*tls.Config, error) {
	if g.cacert == "" {
		return nil, nil
	}
	roots, err := trust.ReadAuthorities(g.cacert)
	if err != nil {
		return nil, fmt.Errorf("--cacert takes what `coordctl secret ca` prints: %w", err)
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots}, nil
}
