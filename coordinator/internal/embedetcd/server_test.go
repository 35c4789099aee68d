package embedetcd

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rankcoord/rankcoord/internal/ports"
)

func TestLoneMemberKeepsItsDataAndID(t *testing.T) {
	t.Parallel()
	cfg := Config{Dir: t.TempDir(), Host: loopback}
	s := start(t, cfg)
	before := put(t, s, "k", "v")
	s.Close()

	cfg.Secret = newSecret(t) // a lone member's data does not depend on the secret
	after := wantValue(t, start(t, cfg), "k", "v")
	if after.ClusterId != before.ClusterId {
		t.Errorf("cluster ID went from %x to %x over a restart", before.ClusterId, after.ClusterId)
	}
	if other := put(t, start(t, ephemeral()), "k", "v"); other.ClusterId == before.ClusterId {
		t.Errorf("two stores share the cluster ID %x", other.ClusterId)
	}
}

// Replaying more than 100 entries, etcd drops the first before Raft has heard
// that it is applied. An election that starts just then ends the process.
func TestLoneMemberReplaysALongLog(t *testing.T) {
	t.Parallel()
	cfg := Config{Dir: t.TempDir(), Host: loopback, Ephemeral: true}
	s := start(t, cfg)
	for range 5000 {
		if _, err := s.etcd.Put(t.Context(), &pb.PutRequest{Key: []byte("k"), Value: []byte("v")}); err != nil {
			t.Fatal(err)
		}
	}
	for range 5 {
		s.Close()
		s = start(t, cfg)
	}
	wantValue(t, s, "k", "v")
}

func TestShortLeasesAndFullTransactions(t *testing.T) {
	t.Parallel()
	c := connect(t, start(t, ephemeral()))
	lease, err := c.Grant(patient(t), 2)
	if err != nil || lease.TTL != 2 {
		t.Fatalf("a lease of 2 s: %+v, %v", lease, err)
	}
	ops := make([]clientv3.Op, 128)
	for i := range ops {
		ops[i] = clientv3.OpPut(fmt.Sprint(i), "v")
	}
	if _, err := c.Txn(patient(t)).Then(ops...).Commit(); err != nil {
		t.Errorf("128 operations: %v", err)
	}
}

func TestCloseReleasesEverythingDespiteClients(t *testing.T) {
	t.Parallel()
	s := start(t, ephemeral())
	<-connect(t, s).Watch(patient(t), "k", clientv3.WithCreatedNotify())
	silent, err := net.Dial("tcp", endpoint(s))
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()

	s.Close()
	select {
	case err := <-s.Err():
		t.Errorf("closing was reported as a failure: %v", err)
	default:
	}
}

func TestStartRefuses(t *testing.T) {
	t.Parallel()
	running := start(t, Config{Dir: t.TempDir(), Host: loopback, Ephemeral: true})
	taken := running.ClientPort()
	a, b := freeAddress(t), freeAddress(t)
	for want, cfg := range map[string]Config{
		"is in use by another process": {Dir: running.cfg.Dir, Host: loopback},
		"coordctl secret new":          {Host: ""},
		"peer traffic cannot use":      {Host: loopback, Self: a, Peers: []string{a, "192.0.2.1:1"}},
		"not among its peers":          {Host: loopback, Self: a, Peers: []string{b}},
		"listed twice":                 {Host: loopback, Self: a, Peers: []string{a, b, b}},
		"both a host and a port":       {Host: loopback, Self: a, Peers: []string{a, loopback}},
		"client port":                  {Host: loopback, ClientPort: taken},
		"peer port":                    {Host: loopback, PeerPort: taken, Self: a, Peers: []string{a}},
		"no free port":                 {Host: loopback, Ports: ports.Range{First: taken, Last: taken}},
	} {
		cfg.Dir = cmp.Or(cfg.Dir, t.TempDir())
		_, err := Start(patient(t), cfg)
		wantError(t, err, want)
	}
}

func TestPortsTurnAwayStrangers(t *testing.T) {
	t.Parallel()
	secret, wrong := newSecret(t), newSecret(t)
	cfg := clusterConfigs(t, secret, 1)[0]
	s := start(t, cfg)

	// These trust the server, so that it is the server that refuses.
	anonymous, impostor := secret.EtcdClientTLS(), secret.EtcdClientTLS()
	anonymous.Certificates = nil
	impostor.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		return &wrong.EtcdServerTLS().Certificates[0], nil
	}
	member := secret.EtcdClientTLS()
	member.Certificates = secret.EtcdServerTLS().Certificates

	for _, tc := range []struct {
		name         string
		tls          *tls.Config
		client, peer bool
	}{
		{name: "no TLS"},
		{name: "no certificate", tls: anonymous},
		{name: "the wrong secret", tls: impostor},
		{name: "a client", tls: secret.EtcdClientTLS(), client: true},
		{name: "a member", tls: member, client: true, peer: true},
	} {
		if err := callOnce(patient(t), endpoint(s), tc.tls); (err == nil) != tc.client {
			t.Errorf("client port, %s: error %v, want admitted = %v", tc.name, err, tc.client)
		}
		for _, path := range []string{"/members", statusPath} {
			if status := get(t, cfg.Self, path, tc.tls, nil); (status == http.StatusOK) != tc.peer {
				t.Errorf("peer port %s, %s: status %d, want admitted = %v", path, tc.name, status, tc.peer)
			}
		}
	}

	keys := filepath.Join(cfg.Dir, keysDir)
	for _, name := range []string{keys, filepath.Join(keys, "key.pem")} {
		if info, err := os.Stat(name); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is not private: %v, %v", name, info, err)
		}
	}
	s.Close()
	if _, err := os.Stat(keys); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the keys outlive the member: %v", err)
	}
}

func TestWebPagesReachNeitherPort(t *testing.T) {
	t.Parallel()
	cfg := clusterConfigs(t, nil, 1)[0]
	s := start(t, cfg)
	for _, path := range []string{"/version", "/metrics", "/v3/kv/range"} {
		if status := get(t, endpoint(s), path, nil, nil); status != 0 {
			t.Errorf("the client port answered HTTP at %s with %d", path, status)
		}
	}
	for name, tc := range map[string]struct {
		edit func(*http.Request)
		want int
	}{
		"a member":     {nil, http.StatusOK},
		"another site": {func(r *http.Request) { r.Header.Set("Origin", "https://site.example") }, http.StatusForbidden},
		"rebinding":    {func(r *http.Request) { r.Host = "site.example" }, http.StatusForbidden},
	} {
		if status := get(t, cfg.Self, "/members", nil, tc.edit); status != tc.want {
			t.Errorf("peer port, %s: status %d, want %d", name, status, tc.want)
		}
	}
}

// get returns the status of a GET, or 0 if there was no answer.
func get(t *testing.T, hostport, path string, config *tls.Config, edit func(*http.Request)) int {
	t.Helper()
	scheme := "http://"
	if config != nil {
		scheme = "https://"
	}
	req, err := http.NewRequestWithContext(patient(t), http.MethodGet, scheme+hostport+path, nil)
	if err != nil {
		t.Fatal(err)
	}
	if edit != nil {
		edit(req)
	}
	resp, err := (&http.Transport{TLSClientConfig: config, DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return 0
	}
	resp.Body.Close()
	return resp.StatusCode
}

func BenchmarkStartAndClose(b *testing.B) {
	cfg := ephemeral()
	cfg.Secret = newSecret(b)
	for b.Loop() {
		s, err := Start(context.Background(), cfg)
		if err != nil {
			b.Fatal(err)
		}
		s.Close()
	}
}
