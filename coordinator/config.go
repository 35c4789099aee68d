// Package coordinator assigns ranks. Any number of coordinators share one
// store: all of them serve the HTTP API, and the one that leads makes the plans.
package coordinator

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/coordinator/internal/planner"
	"github.com/rankcoord/rankcoord/internal/address"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/install"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/internal/ports"
	"github.com/rankcoord/rankcoord/internal/topology"
	"github.com/rankcoord/rankcoord/internal/trust"
)

// DefaultFailureTimeout is the length of a node's lease unless Config says otherwise.
const DefaultFailureTimeout = model.DefaultFailureTimeout

// Config describes a coordinator. Its zero value is a lone one on loopback. A
// mistake in it is an *api.Error with api.CodeInvalid.
type Config struct {
	// Listen is the API's address, by default 127.0.0.1:7470. Listener, if set, is used instead.
	Listen   string
	Listener net.Listener
	// EtcdClientPort, EtcdPeerPort and GossipPort are by default the three
	// after Listen's. With Peers, one that is set is the same on every peer.
	EtcdClientPort, EtcdPeerPort, GossipPort int
	// Advertise picks the address at which others reach a coordinator that
	// listens on every interface: an IP, an interface or a CIDR block.
	Advertise string

	// Secret is the cluster's secret. Without one the coordinator stays on loopback.
	Secret string
	// TLSCert and TLSKey name the PEM files of the operator's own certificate for the API.
	TLSCert, TLSKey string

	// DataDir holds the embedded etcd's data; by default it is under the user's state folder.
	DataDir string
	// Peers lists the API addresses of the coordinators, this one included, that form one embedded etcd.
	Peers []string
	// QuotaBytes limits the embedded etcd's size; 0 is its default.
	QuotaBytes int64
	// Ephemeral makes a throwaway store, in memory unless there is a DataDir. Its
	// clients share the API's port, and gossip takes a free one inside PortRange.
	Ephemeral bool
	PortRange string

	// Etcd lists the URLs of an existing etcd, to use instead of an embedded one.
	Etcd       []string
	EtcdAccess EtcdAccess
	EtcdPrefix string

	// FailureTimeout is the length of a node's lease.
	FailureTimeout time.Duration
	// TopologyConf names a Slurm topology.conf, which places the nodes that give no place themselves.
	TopologyConf string

	// Logger may be nil.
	Logger *slog.Logger

	// member is set for the coordinator of a Host.
	member membership
}

// EtcdAccess holds the credentials of an existing etcd: the PEM files CACert,
// Cert and Key, and a User and Password. Printing it does not show the password.
type EtcdAccess = trust.EtcdAccess

// settings is a Config that has been checked, with its defaults filled in.
type settings struct {
	Config
	secret    *trust.Secret
	serverTLS *tls.Config
	etcdTLS   *tls.Config // for an existing etcd
	ports     ports.Range
	planning  planner.Config
	host      string // of Listen
	peers     []peer
	self      peer
	// etcdListener is etcd's share of an Ephemeral coordinator's Listener.
	etcdListener net.Listener
}

func (c Config) check() (*settings, error) {
	s := &settings{Config: c}
	s.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	s.FailureTimeout = cmp.Or(c.FailureTimeout, DefaultFailureTimeout)
	for _, step := range []func() error{s.checkListen, s.checkTrust, s.checkStore, s.checkPlanning} {
		if err := step(); err != nil {
			return nil, api.Errorf(api.CodeInvalid, "%v", err)
		}
	}
	return s, nil
}

func (s *settings) checkListen() (err error) {
	if s.Listener != nil {
		s.Listen = s.Listener.Addr().String()
	}
	if s.Listen, err = address.HostPort(cmp.Or(s.Listen, "127.0.0.1"), api.DefaultCoordinatorPort); err != nil {
		return err
	}
	s.host, _, _ = net.SplitHostPort(s.Listen)
	if s.ports, err = ports.ParseRange(s.PortRange); err != nil {
		return err
	}
	if port := address.Port(s.Listen); port != 0 && !s.Ephemeral {
		s.self = s.peerAt(s.host, port)
		s.GossipPort = cmp.Or(s.GossipPort, port+3)
	}
	for _, port := range []int{s.self.clientPort, s.self.peerPort, s.GossipPort} {
		if port < 0 || port > 65535 {
			return fmt.Errorf("there is no port %d: etcd and gossip take the three ports after --listen's", port)
		}
	}
	return nil
}

func (s *settings) checkTrust() (err error) {
	if s.secret, err = trust.Parse(s.Secret); err != nil {
		return err
	}
	if err := trust.RequireLoopback(s.secret, "the coordinator", s.Listen); err != nil {
		return err
	}
	switch {
	case s.TLSCert == "" && s.TLSKey == "":
		s.serverTLS = s.secret.ServerTLS(address.Names(s.host)...)
	case s.secret == nil:
		err = errors.New("--tls-cert needs a secret too, for the tokens: make one with `coordctl secret new`")
	default:
		s.serverTLS, err = s.secret.ServerTLSFrom(s.TLSCert, s.TLSKey)
	}
	return err
}

func (s *settings) checkStore() (err error) {
	if len(s.Etcd) > 0 {
		if len(s.Peers) > 0 {
			return errors.New("give --etcd or --peers, not both: coordinators that share an existing etcd find each other there")
		}
		if s.QuotaBytes != 0 || s.EtcdClientPort != 0 || s.EtcdPeerPort != 0 {
			return errors.New("--etcd-quota-bytes, --etcd-client-port and --etcd-peer-port are for the embedded etcd: leave them out with --etcd")
		}
		s.etcdTLS, err = s.EtcdAccess.TLS()
		return err
	}
	if s.EtcdAccess != (EtcdAccess{Password: s.EtcdAccess.Password}) {
		return errors.New("--etcd-cacert, --etcd-cert, --etcd-key and --etcd-user are for an existing etcd: name it with --etcd")
	}
	if s.DataDir == "" && !s.Ephemeral {
		if s.DataDir, err = install.StateDir("coordd", fmt.Sprint(address.Port(s.Listen))); err != nil {
			return err
		}
	}
	return s.checkPeers()
}

func (s *settings) checkPlanning() error {
	if err := model.CheckFailureTimeout(s.FailureTimeout); err != nil {
		return err
	}
	s.planning = planner.Config{FailureTimeout: s.FailureTimeout, Hosted: s.Ephemeral, SmallJob: etcdstore.SharesAtOnce}
	if s.TopologyConf == "" {
		return nil
	}
	conf, err := topology.ReadConf(s.TopologyConf)
	s.planning.Topology = conf.Path
	return err
}
