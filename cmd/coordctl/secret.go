package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/cmd/internal/cli"
	"github.com/rankcoord/rankcoord/internal/trust"
)

func newSecretCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "secret",
		Short: "Make the cluster's secret, or print what is derived from it",
	}
	cmd.AddCommand(newSecretNewCommand(g), newSecretCACommand(g), newSecretTokenCommand(g))
	return cmd
}

func newSecretNewCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "new",
		Short: "Write a new secret, and print the file's path",
		Long: `Write a new secret to --secret-file, or else under the user's config folder,
where every program looks for it. A file that exists is never overwritten.`,
		Args:              takes(cobra.NoArgs),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			file := cmd.Flag("secret-file").Value.String()
			if file == "" {
				if file, err = trust.DefaultFile(); err != nil {
					return cli.Usage(err)
				}
				if os.Getenv("COORD_SECRET") != "" {
					notef(cmd, "COORD_SECRET is set, and wins over the default file: unset it to use the file")
				}
			}
			_, created, err := trust.Create(file)
			if err != nil {
				return err
			}
			if !created {
				return fmt.Errorf("%s has a secret already, which is left as it is: to change it, remove the file first", file)
			}
			notef(cmd, "wrote a new secret: give the same file to every coordd, coord-agent and launcher")
			return g.print(cmd, map[string]string{"file": file}, func(w io.Writer) { fmt.Fprintln(w, file) })
		},
	}
}

func newSecretCACommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:               "ca",
		Short:             "Print the certificate of the cluster's authority, for --cacert here or in curl",
		Args:              takes(cobra.NoArgs),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			secret, err := g.requireSecret()
			if err != nil {
				return err
			}
			pem := string(secret.CAPEM())
			return g.print(cmd, map[string]string{"ca": pem}, func(w io.Writer) { fmt.Fprint(w, pem) })
		},
	}
}

func newSecretTokenCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "token [ROLE]",
		Short: "Print the bearer token of a role: reader (default), worker or admin",
		Long: `Print the bearer token of a role.

  reader   reads anything (the default)
  worker   also claims a rank and reports an exit
  admin    also submits, restarts, deletes and drains`,
		Args:      takes(cobra.MaximumNArgs(1)),
		ValidArgs: []string{trust.Reader.String(), trust.Worker.String(), trust.Admin.String()},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			role := trust.Reader
			if len(args) > 0 {
				if role, err = trust.ParseRole(args[0]); err != nil {
					return cli.Usage(err)
				}
			}
			secret, err := g.requireSecret()
			if err != nil {
				return err
			}
			token := secret.Token(role)
			return g.print(cmd, map[string]string{"role": role.String(), "token": token}, func(w io.Writer) { fmt.Fprintln(w, token) })
		},
	}
}

// parseSecret returns nil if there is no secret.
func (g *globals) parseSecret() (*trust.Secret, error) {
	text, err := g.secret.Load()
	if err != nil {
		return nil, err
	}
	return trust.Parse(text)
}

func (g *globals) requireSecret() (*trust.Secret, error) {
	secret, err := g.parseSecret()
	if err == nil && secret == nil {
		err = errors.New("there is no secret: make one with `coordctl secret new`, or give it in COORD_SECRET or with --secret-file")
	}
	return secret, cli.Usage(err)
}
