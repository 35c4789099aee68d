//go:build linux

package security

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/internal/gossip"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/internal/trust"
)

func TestInnerPortsTurnAwayStrangers(t *testing.T) {
	t.Parallel()
	c, addr := rig.NewCluster(t), rig.Addr(t)
	c.StartCoordinator(addr, "--peers", addr).AwaitReady()
	agent := c.Agent("inner", "--device", "cpu")
	own := c.Trust()
	foreign, err := trust.Parse(trust.Generate())
	c.Must(err)

	c.Run("etcd", func(c *rig.Cluster) {
		for _, port := range []struct {
			addr               netip.AddrPort
			protocol, greeting string
		}{
			{portAfter(addr, 1), "h2", "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"},
			{portAfter(addr, 2), "http/1.1", "GET /members HTTP/1.1\r\nHost: localhost\r\n\r\n"},
		} {
			showing := func(cert tls.Certificate) *tls.Config {
				return &tls.Config{
					InsecureSkipVerify: true, NextProtos: []string{port.protocol},
					GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &cert, nil },
				}
			}
			c.Must(greetEtcd(port.addr, showing(own.EtcdServerTLS().Certificates[0]), port.greeting))
			for who, config := range map[string]*tls.Config{
				"no TLS":                       nil,
				"no certificate":               showing(tls.Certificate{}),
				"another secret's certificate": showing(foreign.EtcdServerTLS().Certificates[0]),
				"the API's certificate":        showing(own.ServerTLS().Certificates[0]),
			} {
				if err := greetEtcd(port.addr, config, port.greeting); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
					c.T.Errorf("%s does not turn away a client with %s: %v", port.addr, who, err)
				}
			}
		}
	})

	c.Run("gossip", func(c *rig.Cluster) {
		c.AwaitNode("inner", "to answer gossip", func(n api.Node) bool { return !n.LeaseOnly })
		var cluster api.Cluster
		rig.Eventually(c.T, "a leader", func() (err error) {
			if cluster, err = c.Client().Cluster(c.T.Context()); cluster.Leader == "" {
				return errors.Join(err, errors.New("there is none"))
			}
			return nil
		})
		members := map[string]netip.AddrPort{"coordinator:" + cluster.Leader: portAfter(addr, 3), "inner": portAfter(agent.Addr, 1)}
		keyless, mistaken, trusted := askOverGossip(c, nil, members), askOverGossip(c, foreign.GossipKey(), members), askOverGossip(c, own.GossipKey(), members)
		for name := range members {
			rig.Eventually(c.T, name+" to be asked by all, and to answer the one with the key", func() error {
				if a, b, c := keyless.Sighting(name), mistaken.Sighting(name), trusted.Sighting(name); a.Reach == model.Unasked || b.Reach == model.Unasked || !c.Worked {
					return fmt.Errorf("they have %v, %v and %v", a.Reach, b.Reach, c.Reach)
				}
				return nil
			})
			c.Equal(name+" has answered no key, and the wrong one", []bool{keyless.Sighting(name).Worked, mistaken.Sighting(name).Worked}, []bool{false, false})
		}
	})
}

func portAfter(addr string, offset uint16) netip.AddrPort {
	at := netip.MustParseAddrPort(addr)
	return netip.AddrPortFrom(at.Addr(), at.Port()+offset)
}

// greetEtcd returns nil if the server begins to speak HTTP, of either version.
func greetEtcd(addr netip.AddrPort, config *tls.Config, greeting string) error {
	conn, err := net.Dial("tcp", addr.String())
	if err != nil {
		return err
	}
	defer conn.Close()
	if config != nil {
		conn = tls.Client(conn, config)
	}
	if err := conn.SetDeadline(time.Now().Add(rig.Patience)); err != nil {
		return err
	}
	if _, err := io.WriteString(conn, greeting); err != nil {
		return err
	}
	reply := make([]byte, len("HTTP/1.1 200"))
	const settingsFrame = 4
	if _, err := io.ReadFull(conn, reply); err != nil || string(reply) == "HTTP/1.1 200" || reply[3] == settingsFrame {
		return err
	}
	return fmt.Errorf("it answered %q", reply)
}

// askOverGossip keeps asking members whether they are there, as a leader with that key would.
func askOverGossip(c *rig.Cluster, key []byte, members map[string]netip.AddrPort) *gossip.Pinger {
	c.T.Helper()
	bind := netip.MustParseAddrPort(rig.Addr(c.T))
	member, err := gossip.Start(gossip.Config{Name: bind.String(), Bind: bind, Key: key, Coordinator: true})
	c.Must(err)
	c.T.Cleanup(func() { _ = member.Close() })
	pinger := member.Pinger()
	for name, addr := range members {
		pinger.Track(name, addr, "")
	}
	go pinger.Run(c.T.Context())
	return pinger
}
