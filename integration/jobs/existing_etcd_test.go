//go:build linux

package jobs

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/coordinator/etcdtest"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/integration/internal/wire"
)

func TestExistingEtcd(t *testing.T) {
	t.Parallel()
	endpoint := "http://" + etcdtest.Start(t)
	c := rig.NewCluster(t).WithCoordinator("--etcd", endpoint, "--etcd-prefix", "/team")
	etcd := c.Etcd(clientv3.Config{Endpoints: []string{endpoint}})

	c.Run("a newer format is refused untouched", func(c *rig.Cluster) {
		written, err := etcd.Put(c.T.Context(), "/newer/format", "2")
		c.Must(err)
		c.Refused(c.Start("coordd", "--listen", rig.Addr(c.T), "--etcd", endpoint, "--etcd-prefix", "/newer"), 1, `format "2"`, "newer rankcoord")
		left, err := etcd.Delete(c.T.Context(), "/newer/", clientv3.WithPrefix(), clientv3.WithPrevKV())
		c.Must(err)
		c.Equal("the keys and the revision", []int64{left.Deleted, left.PrevKvs[0].ModRevision}, []int64{1, written.Header.Revision})
	})

	c.Run("the embedded etcd's flags are refused", func(c *rig.Cluster) {
		c.Refused(c.Start("coordd", "--listen", rig.Addr(c.T), "--etcd", endpoint, "--etcd-quota-bytes", "1000"), 2, "for the embedded etcd")
	})

	// These sort on either side of the prefix, and one of them begins with it.
	neighbours := map[string]string{"/tea": "", "/team2/jobs/llama": "", "/team0": ""}
	scribble := func(value string) {
		for key := range neighbours {
			_, err := etcd.Put(t.Context(), key, value)
			c.Must(err)
			neighbours[key] = value
		}
	}
	scribble("not JSON")
	trio := formTrio(c, "llama", []int{2, 1, 0})
	scribble("nor is this")
	checkTrioOutlivesCoordd(c, trio)

	// The store's revision is now ahead of any that the coordinator has been told of.
	scribble("the last word")
	c.Admin().Do(t, "GET /v1/jobs/llama").Expect(200)
	c.Admin().Do(t, "DELETE /v1/jobs/llama").Expect(200)
	scribble("the very last")
	c.Admin().Do(t, "GET /v1/jobs/llama").Expect(404)

	all, err := etcd.Get(t.Context(), "", clientv3.WithPrefix())
	c.Must(err)
	outside := map[string]string{}
	for _, kv := range all.Kvs {
		if !strings.HasPrefix(string(kv.Key), "/team/") {
			outside[string(kv.Key)] = string(kv.Value)
		}
	}
	c.Equal("the keys outside the prefix", outside, neighbours)
}

func TestExistingEtcdWithTLSAndAUser(t *testing.T) {
	t.Parallel()
	const password = "open sesame, etcd"
	cert := wire.NewCertificate(t)
	endpoint := startGuardedEtcd(t, cert, "trainer", password, "/team/")
	access := []string{"--etcd-cacert", cert.CertFile, "--etcd-cert", cert.CertFile, "--etcd-key", cert.KeyFile, "--etcd-user", "trainer"}
	store := append([]string{"--etcd", endpoint, "--etcd-prefix", "/team/"}, access...)

	c := rig.NewCluster(t).WithCoordinator(append(store, "--etcd-password-file", rig.File(t, "password", password+"\n"))...)
	agent := c.With("COORD_ETCD_PASSWORD="+password).Agent("guarded", append(access, "--simulate", "gpu=1")...)
	c.Form("small", "guarded", "nodes: 1")
	c.Exit(agent, "small", c.Assignment(agent, "small", 0).Generation, 0, 0)
	c.AwaitJob("small", api.Succeeded, 1)

	// This ends the user's sessions, as their expiry or a restart of etcd would.
	root := c.Etcd(clientv3.Config{Endpoints: []string{endpoint}, TLS: cert.Client, Username: "root", Password: "root"})
	_, err := root.UserChangePassword(t.Context(), "trainer", password)
	c.Must(err)
	c.Form("later", "guarded", "nodes: 1")
	c.Assignment(agent, "later", 0)

	mistaken := c.With("COORD_ETCD_PASSWORD=not "+password).Start("coordd", append(store, "--listen", rig.Addr(t))...)
	mistaken.Await("authentication failed")
	for _, text := range []string{c.Coordd.Stderr(), agent.Stderr(), mistaken.Stderr(), c.Admin().Do(t, "GET /v1/cluster").Body} {
		if strings.Contains(text, password) {
			t.Errorf("the password is in %s", text)
		}
	}
}

// startGuardedEtcd runs an etcd that wants a client certificate, and lets one user at one prefix.
func startGuardedEtcd(t *testing.T, cert wire.Certificate, user, password, prefix string) (endpoint string) {
	t.Helper()
	port := rig.Ports(t)
	clients := []url.URL{{Scheme: "https", Host: fmt.Sprint("127.0.0.1:", port)}}
	peers := []url.URL{{Scheme: "http", Host: fmt.Sprint("127.0.0.1:", port+1)}}
	cfg := embed.NewConfig()
	cfg.Dir, cfg.UnsafeNoFsync, cfg.BcryptCost, cfg.EnableGRPCGateway = t.TempDir(), true, 4, false
	cfg.ListenClientUrls, cfg.AdvertiseClientUrls, cfg.ListenPeerUrls, cfg.AdvertisePeerUrls = clients, clients, peers, peers
	cfg.InitialCluster, cfg.ZapLoggerBuilder = cfg.InitialClusterFromName(cfg.Name), embed.NewZapLoggerBuilder(zap.NewNop())
	cfg.ClientTLSInfo = transport.TLSInfo{CertFile: cert.CertFile, KeyFile: cert.KeyFile, TrustedCAFile: cert.CertFile, ClientCertAuth: true}
	server, err := embed.StartEtcd(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	<-server.Server.ReadyNotify()

	endpoint = clients[0].String()
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{endpoint}, TLS: cert.Client, Logger: zap.NewNop()})
	if err != nil {
		t.Fatal(err)
	}
	defer etcd.Close()
	ctx, failure := t.Context(), func(_ any, err error) error { return err }
	if err := errors.Join(
		failure(etcd.UserAdd(ctx, "root", "root")),
		failure(etcd.UserGrantRole(ctx, "root", "root")),
		failure(etcd.UserAdd(ctx, user, password)),
		failure(etcd.RoleAdd(ctx, user)),
		failure(etcd.RoleGrantPermission(ctx, user, prefix, clientv3.GetPrefixRangeEnd(prefix), clientv3.PermissionType(clientv3.PermReadWrite))),
		failure(etcd.UserGrantRole(ctx, user, user)),
		failure(etcd.AuthEnable(ctx)),
	); err != nil {
		t.Fatal(err)
	}
	return endpoint
}
