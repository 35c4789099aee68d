//go:build linux

package security

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/integration/internal/wire"
	"github.com/rankcoord/rankcoord/internal/trust"
)

// The least role that each route takes. The requests that write name what does not exist, and so change nothing.
var (
	rolesOfSharedRoutes = map[string]trust.Role{
		"GET /metrics":                                         trust.Reader,
		"GET /v1/jobs":                                         trust.Reader,
		"GET /v1/jobs/safe/assignment?rank=0":                  trust.Reader,
		"GET /v1/jobs/safe/groups":                             trust.Reader,
		"PUT /v1/jobs/none/workers/a":                          trust.Worker,
		"POST /v1/jobs/none/exit?generation=1&rank=0&status=1": trust.Worker,
	}
	rolesOfCoorddRoutes = map[string]trust.Role{
		"GET /v1/cluster":                         trust.Reader,
		"GET /v1/events":                          trust.Reader,
		"GET /v1/nodes":                           trust.Reader,
		"GET /v1/jobs/safe":                       trust.Reader,
		"GET /v1/jobs/safe/plan":                  trust.Reader,
		"GET /v1/jobs/safe/ranks":                 trust.Reader,
		"PUT /v1/jobs/none":                       trust.Admin,
		"DELETE /v1/jobs/none":                    trust.Admin,
		"POST /v1/jobs/none/join":                 trust.Admin,
		"POST /v1/jobs/none/restart?generation=1": trust.Admin,
		"PUT /v1/nodes/none/drain":                trust.Admin,
		"DELETE /v1/nodes/none/drain":             trust.Admin,
	}
)

func TestOneSecret(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t)
	c.Env = append(c.Env, "COORD_LOG_LEVEL=debug")
	c.WithCoordinator()
	socket := c.SocketPath()
	agent := c.Agent("safe", "--device", "cpu", "--socket", socket)
	c.Form("safe", "safe", "nodes: 1")
	c.Assignment(agent, "safe", 0)

	c.Run("tokens are held to their roles", func(c *rig.Cluster) {
		checkRoles(c, c.Admin(), 0, rolesOfSharedRoutes)
		checkRoles(c, c.Admin(), 0, rolesOfCoorddRoutes)
		checkRoles(c, c.Worker(agent), trust.Reader, rolesOfSharedRoutes)
		pod := wire.Caller{URL: "http://localhost", Socket: socket}
		pod.Do(c.T, "PUT /v1/jobs/safe/workers/pod").Expect(200)
		pod.Do(c.T, "DELETE /v1/jobs/safe").Expect(404)
	})
	c.Run("the API wants TLS and the secret", checkStrangers)
	c.Run("curl needs only what coordctl prints", func(c *rig.Cluster) {
		authority := x509.NewCertPool()
		authority.AppendCertsFromPEM([]byte(c.Ctl("secret", "ca").Succeed()))
		curl := wire.Caller{URL: c.Admin().URL, TLS: &tls.Config{RootCAs: authority}, Token: strings.TrimSpace(c.Ctl("secret", "token", "reader").Succeed())}
		curl.Do(c.T, "GET /v1/jobs/safe").Expect(200)
		curl.Do(c.T, "DELETE /v1/jobs/safe").Expect(403)
	})
	c.Run("web pages cannot use the agent", func(c *rig.Cluster) {
		checkBrowsers(c, c.Worker(agent).As(""), "GET /v1/jobs/safe/assignment?local_rank=0")
	})
	c.Run("users' text stays text", func(c *rig.Cluster) { checkTextStaysText(c, agent) })
	c.Run("the secret is shown nowhere", func(c *rig.Cluster) { checkSecretIsKept(c, agent) })
}

// checkRoles tries routes with no token, which gives the role anonymous, with each token and with another cluster's.
func checkRoles(c *rig.Cluster, server wire.Caller, anonymous trust.Role, routes map[string]trust.Role) {
	c.T.Helper()
	foreign, err := trust.Parse(trust.Generate())
	c.Must(err)
	for request, need := range routes {
		try := func(token string, have trust.Role, refusal int) {
			c.T.Helper()
			switch answer := server.As(token).Do(c.T, request); {
			case have < need:
				answer.Expect(refusal)
			case need == trust.Reader:
				answer.Expect(200)
			case answer.Status != 400 && answer.Status != 404:
				c.T.Errorf("%s as %s: status %d: %s", request, have, answer.Status, answer.Body)
			}
		}
		try("", anonymous, 401)
		try(foreign.Token(trust.Admin), 0, 401)
		try(c.Secret, 0, 401)
		for role := trust.Reader; role <= trust.Admin; role++ {
			try(c.Token(role), role, 403)
		}
	}
	server.As("").Do(c.T, "GET /healthz").Expect(200)
	server.As("").Do(c.T, "GET /readyz").Expect(200)
	server.Do(c.T, "GET /openapi.json").Expect(200, `"openapi"`)
}

func checkStrangers(c *rig.Cluster) {
	wire.Caller{URL: "http://" + c.Coordd.Addr, Token: c.Token(trust.Admin)}.Do(c.T, "GET /v1/jobs").Expect(401, "https")
	for name, secret := range map[string]string{"secretless": "", "mistaken": trust.Generate()} {
		stranger := c.With("COORD_SECRET=" + secret)
		c.Refused(stranger.Ctl("jobs"), 1, "secret")
		stranger.StartAgent(name, "--device", "cpu").Await("--secret-file")
		if nodes := c.Admin().Do(c.T, "GET /v1/nodes").Expect(200).Body; strings.Contains(nodes, name) {
			c.T.Errorf("the %s agent has registered", name)
		}
	}
}

// checkBrowsers sends requests as browsers do on behalf of another site's page.
func checkBrowsers(c *rig.Cluster, server wire.Caller, requests ...string) {
	c.T.Helper()
	for _, server.Header = range []map[string]string{
		{"Origin": "https://site.example", "Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "cors"},
		{"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "no-cors", "Sec-Fetch-Dest": "script"},
		{"Origin": "http://localhost:1", "Sec-Fetch-Site": "same-site"}, // another port's page
		{"Origin": "https://site.example"},                              // an old browser
		{"Origin": "null"},                                              // a sandboxed frame in one
		{"Host": "site.example", "Sec-Fetch-Site": "same-origin"},       // a name that now points at loopback
	} {
		for _, request := range requests {
			if allowed := server.Do(c.T, request).Expect(403).Header.Get("Access-Control-Allow-Origin"); allowed != "" {
				c.T.Errorf("%s allows the origin %s", request, allowed)
			}
		}
	}
}

func checkTextStaysText(c *rig.Cluster, agent *rig.Server) {
	c.Form("noisy", "safe", "nodes: 1, max_restarts: 0")
	c.Assignment(agent, "noisy", 0)
	c.Worker(agent).Do(c.T, "POST /v1/jobs/noisy/exit?generation=1&rank=0&status=137",
		`{"signal": "\u001b[2J\nforged", "output": "\u001b]0;title\u0007"}`).Expect(200)
	c.AwaitJob("noisy", api.Failed, 1)
	for what, text := range map[string]string{
		"jobs": c.Ctl("jobs").Succeed(), "status": c.Ctl("status", "noisy").Succeed(), "events": c.Ctl("events", "noisy").Succeed(),
		"the coordinator's log": c.Coordd.Stderr(), "the agent's log": agent.Stderr(),
	} {
		if strings.ContainsAny(text, "\x1b\a") || strings.Contains(text, "\nforged") {
			c.T.Errorf("%s passes on control characters: %q", what, text[max(len(text)-1000, 0):])
		}
	}
}

func checkSecretIsKept(c *rig.Cluster, agent *rig.Server) {
	shown := map[string]string{}
	for request := range rolesOfSharedRoutes {
		shown["the agent's "+request] = c.Worker(agent).Do(c.T, request).Body
		shown["the coordinator's "+request] = c.Admin().Do(c.T, request).Body
	}
	for request := range rolesOfCoorddRoutes {
		shown[request] = c.Admin().Do(c.T, request).Body + c.Admin().As(c.Secret).Do(c.T, request).Body
	}
	for _, args := range [][]string{
		{"env", "safe", "--agent", agent.Addr, "--local-rank", "0", "--", "env"},
		{"run", "--device", "cpu", "--coordinator", c.Coordd.Addr, "--rdzv-id", "launched", "--no-python", "env"},
	} {
		p := c.Ctl(args...)
		shown["coordctl "+args[0]] = p.Succeed() + p.Stderr()
		c.Contains(p.Stdout(), "WORLD_SIZE=1")
	}
	stored, err := c.Etcd(clientv3.Config{}).Get(c.T.Context(), "", clientv3.WithPrefix())
	c.Must(err)
	for _, kv := range stored.Kvs {
		shown[string(kv.Key)] = string(kv.Value)
	}
	c.Must(filepath.WalkDir(agent.DataDir, func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path) // of a folder, nothing
		shown[path] = string(content)
		return err
	}))
	shown["the logs"] = c.Coordd.Stderr() + agent.Stderr()

	for where, text := range shown {
		if strings.Contains(text, c.Secret) || strings.Contains(text, c.Token(trust.Admin)) {
			c.T.Errorf("the secret or the admin token is in %s", where)
		}
	}
}

func TestNoSecret(t *testing.T) {
	t.Parallel()
	c := rig.NewOpenCluster(t).WithCoordinator()

	c.Run("nothing listens beyond loopback", func(c *rig.Cluster) {
		for _, program := range []string{"coordd", "coord-agent"} {
			for _, host := range []string{"0.0.0.0", "[::]", ""} {
				c.Refused(c.Start(program, "--listen", fmt.Sprint(host, ":", rig.Ports(c.T))), 2, "beyond loopback", "coordctl secret new")
			}
		}
	})
	c.Run("a weak secret is none", func(c *rig.Cluster) {
		for _, weak := range []string{"hunter2", strings.Repeat("password", 8)} {
			given := c.With("COORD_SECRET=" + weak)
			for _, p := range []*rig.Process{
				given.Start("coordd", "--listen", rig.Addr(c.T)),
				given.Ctl("jobs"),
				c.Start("coord-agent", "--listen", rig.Addr(c.T), "--secret-file", rig.File(c.T, "secret", weak)),
			} {
				if c.Refused(p, 2, "too weak", "coordctl secret new"); strings.Contains(p.Stderr(), weak) {
					c.T.Errorf("the refusal shows it: %s", p.Stderr())
				}
			}
		}
	})
	c.Run("web pages can neither read nor act", func(c *rig.Cluster) {
		agent := c.Agent("open", "--device", "cpu")
		c.Form("open", "open", "nodes: 1")
		const read, fail = "GET /v1/jobs/open/assignment?rank=0", "POST /v1/jobs/open/exit?generation=1&rank=0&status=1"
		checkBrowsers(c, c.Worker(agent), read, fail, "PUT /v1/jobs/open/workers/a")
		checkBrowsers(c, c.Admin(), read, fail, "GET /v1/jobs", "DELETE /v1/jobs/open", "POST /v1/jobs/open/restart?generation=1")
		form := c.Admin()
		form.Header = map[string]string{"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate", "Sec-Fetch-Dest": "document"}
		form.Do(c.T, fail).Expect(403)
		form.Do(c.T, read).Expect(403)
		c.Admin().Do(c.T, read).Expect(200, `"generation":1,`)

		// A stock etcd answers JSON on its client port.
		etcd := wire.Caller{URL: wire.Decode[api.Cluster](c.Admin().Do(c.T, "GET /v1/cluster")).Etcd.Endpoints[0]}
		if answer, err := etcd.Try(c.T, "POST /v3/kv/range", `{"key": "Lw=="}`); err == nil && answer.Status == 200 {
			c.T.Errorf("etcd answers a page: %s", answer.Body)
		}
	})
}

func TestOperatorsCertificate(t *testing.T) {
	t.Parallel()
	cert := wire.NewCertificate(t)
	c := rig.NewCluster(t).WithCoordinator("--tls-cert", cert.CertFile, "--tls-key", cert.KeyFile)
	c.Agent("certified", "--device", "cpu") // which has only the secret
	curl := wire.Caller{URL: c.Admin().URL, TLS: cert.Client}
	curl.Do(t, "GET /v1/nodes").Expect(401)
	curl.As(c.Token(trust.Reader)).Do(t, "GET /v1/nodes").Expect(200, "certified")
}
