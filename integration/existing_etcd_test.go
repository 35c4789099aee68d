//go:build linux

package integration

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
	s := newStanding(t, rig.NewCluster(t), "--etcd", endpoint, "--etcd-prefix", "/team")
	etcd := s.etcd(clientv3.Config{Endpoints: []string{endpoint}})

	s.run("a newer format is refused untouched", func(s *standing) {
		written, err := etcd.Put(s.t.Context(), "/newer/format", "2")
		s.must(err)
		s.refused(s.Start("coordd", "--listen", rig.Addr(s.t), "--etcd", endpoint, "--etcd-prefix", "/newer"), 1, `format "2"`, "newer rankcoord")
		left, err := etcd.Delete(s.t.Context(), "/newer/", clientv3.WithPrefix(), clientv3.WithPrevKV())
		s.must(err)
		s.equal("the keys and the revision", []int64{left.Deleted, left.PrevKvs[0].ModRevision}, []int64{1, written.Header.Revision})
	})

	s.run("the embedded etcd's flags are refused", func(s *standing) {
		s.refused(s.Start("coordd", "--listen", rig.Addr(s.t), "--etcd", endpoint, "--etcd-quota-bytes", "1000"), 2, "for the embedded etcd")
	})

	// These sort on either side of the prefix, and one of them begins with it.
	neighbours := map[string]string{"/tea": "", "/team2/jobs/llama": "", "/team0": ""}
	scribble := func(value string) {
		for key := range neighbours {
			_, err := etcd.Put(t.Context(), key, value)
			s.must(err)
			neighbours[key] = value
		}
	}
	scribble("not JSON")
	trio := s.formTrio("llama", []int{2, 1, 0})
	scribble("nor is this")
	s.checkTrioOutlivesCoordd(trio)

	// The store's revision is now ahead of any that the coordinator has been told of.
	scribble("the last word")
	s.admin().Do(t, "GET /v1/jobs/llama").Expect(200)
	s.admin().Do(t, "DELETE /v1/jobs/llama").Expect(200)
	scribble("the very last")
	s.admin().Do(t, "GET /v1/jobs/llama").Expect(404)

	all, err := etcd.Get(t.Context(), "", clientv3.WithPrefix())
	s.must(err)
	outside := map[string]string{}
	for _, kv := range all.Kvs {
		if !strings.HasPrefix(string(kv.Key), "/team/") {
			outside[string(kv.Key)] = string(kv.Value)
		}
	}
	s.equal("the keys outside the prefix", outside, neighbours)
}

func TestExistingEtcdWithTLSAndAUser(t *testing.T) {
	t.Parallel()
	const password = "open sesame, etcd"
	cert := wire.NewCertificate(t)
	endpoint := startGuardedEtcd(t, cert, "trainer", password, "/team/")
	access := []string{"--etcd-cacert", cert.CertFile, "--etcd-cert", cert.CertFile, "--etcd-key", cert.KeyFile, "--etcd-user", "trainer"}
	store := append([]string{"--etcd", endpoint, "--etcd-prefix", "/team/"}, access...)

	s := newStanding(t, rig.NewCluster(t), append(store, "--etcd-password-file", rig.File(t, "password", password+"\n"))...)
	agent := s.with("COORD_ETCD_PASSWORD="+password).Agent("guarded", append(access, "--simulate", "gpu=1")...)
	s.form("small", "guarded", "nodes: 1")
	s.exit(agent, "small", s.assignment(agent, "small", 0).Generation, 0, 0)
	s.AwaitJob("small", api.Succeeded, 1)

	// This ends the user's sessions, as their expiry or a restart of etcd would.
	root := s.etcd(clientv3.Config{Endpoints: []string{endpoint}, TLS: cert.Client, Username: "root", Password: "root"})
	_, err := root.UserChangePassword(t.Context(), "trainer", password)
	s.must(err)
	s.form("later", "guarded", "nodes: 1")
	s.assignment(agent, "later", 0)

	mistaken := s.with("COORD_ETCD_PASSWORD=not "+password).Start("coordd", append(store, "--listen", rig.Addr(t))...)
	mistaken.Await("authentication failed")
	for _, text := range []string{s.coordd.Stderr(), agent.Stderr(), mistaken.Stderr(), s.admin().Do(t, "GET /v1/cluster").Body} {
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
