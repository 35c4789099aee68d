//go:build linux && system

package deploy

import (
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// Debian 12's etcd is a real one that is too old, and that a site may well have.
func TestSystemAnOldEtcdIsNamed(t *testing.T) {
	t.Parallel()
	url, peer := "http://"+rig.Addr(t), "http://"+rig.Addr(t)
	rig.Start(t, rig.Env(t), "/usr/bin/etcd", "--data-dir", t.TempDir(), "--listen-client-urls", url, "--advertise-client-urls", url,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)
	coordd := rig.NewOpenCluster(t).Coordinator("--etcd", url)
	coordd.Await(`msg="etcd may be too old" endpoint=` + url + ` cause="it has version 3.4.`)
}
