package main

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/internal/cli"
	"github.com/rankcoord/rankcoord/internal/address"
	"github.com/rankcoord/rankcoord/internal/httpserve"
	"github.com/rankcoord/rankcoord/internal/trust"
)

func newUICommand(g *globals) *cobra.Command {
	var listen string
	var noBrowser bool
	cmd := &cobra.Command{
		Use:   "ui [JOB]",
		Short: "Open the dashboard in a browser",
		Long: `Serve the dashboard on loopback until interrupted, and open it in a browser.

The browser needs no token, so every user of this machine can read through it.`,
		Args:              takes(cobra.MaximumNArgs(1)),
		ValidArgsFunction: g.completeJob,
		Annotations:       map[string]string{typedOnly: ""}, // COORD_LISTEN is meant for a daemon
		RunE: g.online(func(cmd *cobra.Command, client *api.Client, args []string) error {
			listener, err := listenOnLoopback(listen)
			if err != nil {
				return err
			}
			defer listener.Close()
			// A wrong address or secret is better told here than in a browser.
			if _, err := client.Cluster(cmd.Context()); err != nil {
				return err
			}
			if client, err = g.asReader(client); err != nil {
				return err
			}
			defer client.Close()
			page := "http://" + listener.Addr().String() + "/"
			if len(args) > 0 {
				page += "#job=" + url.QueryEscape(args[0])
			}
			if err := g.print(cmd, map[string]string{"url": page}, func(w io.Writer) { fmt.Fprintln(w, page) }); err != nil {
				return err
			}
			if !noBrowser {
				go func() {
					if err := browserCommand(page).Run(); err != nil {
						notef(cmd, "cannot start a browser, so open that address yourself: %v", err)
					}
				}()
			}
			return httpserve.Serve(cmd.Context(), listener, httpserve.ReadProxy(client), nil, httpserve.ServeOptions{})
		}),
	}
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:0", "the loopback `ADDR` to serve at")
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the address")
	return cmd
}

func listenOnLoopback(addr string) (net.Listener, error) {
	addr, err := address.HostPort(addr, 0)
	if err != nil {
		return nil, cli.Usage(fmt.Errorf("--listen: %w", err))
	}
	if host, _, _ := net.SplitHostPort(addr); !address.IsLoopback(host) {
		return nil, cli.Usage(fmt.Errorf("--listen %s is beyond loopback, and the proxy asks for no token: use 127.0.0.1, and reach it from elsewhere with ssh -L", addr))
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("listening for the browser (choose another place with --listen): %w", err)
	}
	return listener, nil
}

// asReader returns a client that takes only the reader's token from a secret, where the given one takes the admin's.
func (g *globals) asReader(client *api.Client) (*api.Client, error) {
	token, err := g.token()
	if err != nil || token != "" || g.found != nil {
		return client, err
	}
	secret, secretErr := g.parseSecret()
	credentials, err := g.credentials()
	if err := cmp.Or(secretErr, err); err != nil {
		return nil, err
	}
	return api.NewClient(g.coordinator, append(credentials, api.WithToken(secret.Token(trust.Reader)))...)
}

// browserCommand opens a page in BROWSER, else in the system's choice.
func browserCommand(page string) *exec.Cmd {
	argv := []string{"xdg-open", page}
	switch browser := os.Getenv("BROWSER"); {
	case browser != "":
		argv[0] = browser
	case runtime.GOOS == "darwin":
		argv[0] = "open"
	case runtime.GOOS == "windows":
		argv = []string{"rundll32", "url.dll,FileProtocolHandler", page}
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = trust.EnvironForOthers()
	return cmd
}
