// Package agent offers one node's devices to a cluster, and answers that
// node's workers over HTTP. Run is a daemon that serves any submitted job;
// Join serves the one job of a launcher.
package agent

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/jobfile"
	"github.com/rankcoord/rankcoord/internal/ports"
	"github.com/rankcoord/rankcoord/internal/topology"
	"github.com/rankcoord/rankcoord/internal/trust"
	"github.com/rankcoord/rankcoord/probe/device"
)

// Config describes an agent. Its zero value is this machine's agent in a
// cluster on loopback. A mistake in it is an *api.Error with api.CodeInvalid.
type Config struct {
	// Coordinator is a comma-separated list of the coordinators' addresses.
	Coordinator string
	// Secret is the cluster's secret. Without one the agent stays on loopback.
	Secret string
	// Route is set if launchers host the coordinator.
	Route *Route
	// Client, if set, is a client of Coordinator. The agent uses it, and so saves a connection.
	Client *api.Client
	// Etcd is needed only where the coordinators use an existing etcd.
	Etcd EtcdAccess

	// Name is the node's name; by default, the machine's.
	Name string
	// Listen is where workers ask: by default 127.0.0.1:7480. Join always takes a free port.
	Listen string
	// Socket, if set, is the path of a Unix socket with the same routes.
	Socket string
	// GossipPort is by default the one after Listen's.
	GossipPort int
	// DataDir holds what Run remembers across a restart; by default it is
	// under the user's state folder.
	DataDir string
	// Advertise picks the node's address: an IP, an interface or a CIDR block.
	// By default it is the source address of the route to the coordinator.
	Advertise string
	// PortRange, written A-B, bounds the ports that the agent picks freely.
	PortRange string

	Labels map[string]string
	// Topology lists the switches above the node, the top one first.
	Topology []string
	// NVLinkDomain overrides the one that the devices report.
	NVLinkDomain string

	// Device limits the offer to a kind, or to some of its indices: "gpu:0,1".
	Device string
	// Prefer orders the kinds of device, for jobs that leave the kind open.
	Prefer []device.Kind
	// AllowBusy offers devices that other programs are using.
	AllowBusy bool
	// FatalXids changes which errors fail a GPU: "+94,-109".
	FatalXids string
	// Simulate replaces the machine's devices with made-up ones: "gpu=8".
	Simulate string

	HealthCheck HealthCheck

	// Logger may be nil.
	Logger *slog.Logger
}

// EtcdAccess holds the credentials of an existing etcd: the PEM files CACert,
// Cert and Key, and a User and Password. Printing it does not show the password.
type EtcdAccess = trust.EtcdAccess

// settings is a Config that has been checked.
type settings struct {
	Config
	secret      *trust.Secret
	coordinator *api.Client
	ports       ports.Range
	selector    device.Selector
	etcd        etcdstore.Config // for an existing etcd
}

func (c Config) check() (*settings, error) {
	s := &settings{Config: c, coordinator: c.Client}
	s.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	var errs [9]error
	if s.Name == "" {
		if s.Name, errs[0] = os.Hostname(); errs[0] != nil {
			errs[0] = fmt.Errorf("the machine has no name, so give one with --name: %w", errs[0])
		}
	}
	errs[1] = jobfile.CheckName("node", s.Name)
	errs[2] = topology.CheckLabels(c.Labels)
	s.ports, errs[3] = ports.ParseRange(c.PortRange)
	s.selector, errs[4] = device.ParseSelector(c.Device)
	s.etcd = etcdstore.Config{User: c.Etcd.User, Password: c.Etcd.Password}
	s.etcd.TLS, errs[5] = c.Etcd.TLS()
	if s.secret, errs[6] = trust.Parse(c.Secret); errs[6] == nil && c.Client == nil {
		s.coordinator, errs[7] = api.NewClient(cmp.Or(c.Coordinator, "127.0.0.1"), api.WithSecret(c.Secret), api.WithDialer(c.Route.Dialer()))
	}
	s.HealthCheck, errs[8] = c.HealthCheck.complete()
	return s, invalid(errors.Join(errs[:]...))
}

// warnOfUnknownLabels says so if the node's place may be in labels that were not understood.
func (s *settings) warnOfUnknownLabels() {
	labelled, _ := topology.FromLabels(s.Labels)
	if unknown := topology.UnknownLabels(s.Labels); len(unknown) > 0 && slices.Equal(labelled, s.Topology) {
		s.Logger.Warn("some labels look like a topology but are not understood, so placement ignores them; give the node's place with --topology", "labels", unknown)
	}
}

// openStore connects to the etcd that a coordinator has named.
func (s *settings) openStore(etcd api.Etcd) (*etcdstore.Store, func(), error) {
	cfg := s.etcd
	if etcd.Embedded {
		cfg = etcdstore.Config{TLS: s.secret.EtcdClientTLS(), Dial: s.Route.Dialer()}
	}
	cfg.Endpoints, cfg.Prefix = etcd.Endpoints, etcd.Prefix
	store, err := etcdstore.Open(cfg)
	if err != nil {
		return nil, nil, err
	}
	return store, store.Close, nil
}

func invalid(err error) error {
	if err == nil {
		return nil
	}
	return api.Errorf(api.CodeInvalid, "%v", err)
}
