//go:build linux && bench

package bench

import (
	"crypto/x509"
	"encoding/pem"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"go.etcd.io/etcd/server/v3/embed"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/internal/trust"
)

// startEtcd starts an etcd such as an operator would have, with mutual TLS, and
// returns the flags with which coordd uses it. Its certificates come from the
// cluster's secret, so that a crowd gets in as it does into an embedded one.
func startEtcd(t *testing.T, cluster *rig.Cluster) (_ *rig.Process, flags []string) {
	secret := cluster.Trust()
	server := secret.ServerTLS("127.0.0.1", trust.EtcdMemberName).Certificates[0]
	serverKey, err := x509.MarshalPKCS8PrivateKey(server.PrivateKey)
	rig.Must(t, err)
	clientCert, clientKey := secret.EtcdMemberPEM()

	dir, addr := t.TempDir(), rig.Addr(t)
	for name, content := range map[string][]byte{
		"ca.pem":     secret.CAPEM(),
		"server.pem": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate[0]}),
		"server.key": pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: serverKey}),
		"client.pem": clientCert,
		"client.key": clientKey,
	} {
		rig.Must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return startRole(t, cluster.Env, loneEtcd, addr, dir), []string{
		"--etcd", "https://" + addr, "--etcd-cacert", filepath.Join(dir, "ca.pem"),
		"--etcd-cert", filepath.Join(dir, "client.pem"), "--etcd-key", filepath.Join(dir, "client.key"),
	}
}

// serveEtcd is the other end of startEtcd: one member, with etcd's defaults and no peer port.
func serveEtcd(addr, dir string) error {
	cfg := embed.NewConfig()
	cfg.Dir, cfg.LogLevel, cfg.EnableGRPCGateway = filepath.Join(dir, "data"), "error", false
	cfg.ListenClientUrls, cfg.ListenPeerUrls = []url.URL{{Scheme: "https", Host: addr}}, nil
	// Without a port of its own for HTTP, etcd passes gRPC through net/http, which a large crowd overwhelms.
	cfg.ListenClientHttpUrls = []url.URL{{Scheme: "https", Host: "127.0.0.1:0"}}
	cfg.AdvertiseClientUrls = cfg.ListenClientUrls
	cfg.ClientTLSInfo.CertFile, cfg.ClientTLSInfo.KeyFile = filepath.Join(dir, "server.pem"), filepath.Join(dir, "server.key")
	cfg.ClientTLSInfo.TrustedCAFile, cfg.ClientTLSInfo.ClientCertAuth = filepath.Join(dir, "ca.pem"), true
	etcd, err := embed.StartEtcd(cfg)
	if err != nil {
		return err
	}
	return <-etcd.Err()
}
