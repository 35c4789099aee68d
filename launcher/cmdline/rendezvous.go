package cmdline

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/address"
	"github.com/rankcoord/rankcoord/internal/model"
)

// torchrun's defaults.
const (
	defaultMasterPort   = 29500
	defaultEndpointPort = 29400
	defaultJoinTimeout  = 600 * time.Second
	defaultLastCall     = 30 * time.Second
)

// Way is where the coordinator is.
type Way int

// The ways to a coordinator.
const (
	Standalone Way = iota // in this process, for this launcher alone
	Hosted                // in one of the job's launchers
	Standing              // in a coordd
)

// Rendezvous is how the job's launchers find each other.
type Rendezvous struct {
	Way Way
	// Address is HOST:PORT when Hosted, and a list of addresses when Standing.
	Address string
	// IsHost, when nil, leaves hosting to whoever is at Address and wins the port.
	IsHost *bool
	// slurmNode is Slurm's name for the host, if Address was made from that, and slurmAddr
	// the address of the machine that ran srun, if that is the same one.
	slurmNode, slurmAddr string

	JoinTimeout    time.Duration
	FailureTimeout time.Duration
	// ReadTimeout is how long the host may fail to answer before it counts as lost.
	ReadTimeout time.Duration
	// CloseTimeout bounds telling the coordinator that this launcher has left.
	CloseTimeout time.Duration
}

func (f *Flags) resolveRendezvous(l *Launch, in Input, step step) (err error) {
	if l.Rendezvous, err = f.findCoordinator(&l.Job, in, step); err != nil {
		return err
	}
	if l.Way == Hosted && f.backend != "static" && f.backend != "c10d" {
		return fmt.Errorf("--rdzv-backend %q is not supported: use c10d, or start coordd (with --etcd for your own etcd) and give --coordinator", f.backend)
	}
	fewest, most := l.Job.Size()
	if l.Way == Standalone && fewest > 1 {
		return fmt.Errorf("--standalone runs on one node, but the job needs %d; give --rdzv-endpoint HOST:PORT instead", fewest)
	}
	if most > 1 {
		l.Expected, l.Settings.StepNodes = step.nodes, len(step.nodes)
	}
	if f.given("node-rank") {
		if f.nodeRank < 0 || f.nodeRank >= most {
			return fmt.Errorf("--node-rank %d is outside 0 to %d; raise --nnodes, or drop it to start a spare", f.nodeRank, most-1)
		}
		l.NodeRank = new(f.nodeRank)
	}
	if err := f.applyConf(l); err != nil {
		return err
	}
	if fewest == most {
		l.Job.LastCall = nil
	} else if l.Job.LastCall == nil {
		l.Job.LastCall = new(api.Duration(defaultLastCall))
	}
	return nil
}

func (f *Flags) findCoordinator(job *api.JobSpec, in Input, step step) (Rendezvous, error) {
	// What was typed for this run beats a coordinator that is set for every command.
	var typed string
	switch {
	case in.Typed["standalone"] && f.standalone:
		typed = "--standalone"
	case in.Typed["rdzv-endpoint"] && f.endpoint != "":
		typed = "--rdzv-endpoint"
	case in.Typed["master-addr"]:
		typed = "--master-addr"
	}
	if typed != "" && in.Typed["coordinator"] {
		return Rendezvous{}, fmt.Errorf("--coordinator and %s each say where the coordinator is; give one of them", typed)
	}

	_, most := job.Size()
	switch {
	case in.Coordinator != "" && typed == "":
		return Rendezvous{Way: Standing, Address: in.Coordinator}, nil
	case f.standalone:
		return Rendezvous{Way: Standalone}, nil
	case f.endpoint != "":
		return f.atEndpoint(most)
	case most == 1:
		// A lone node needs no port. Were it to use one, a second run beside it,
		// or on another node of its Slurm step, would be its spare instead of running.
		return Rendezvous{Way: Standalone}, nil
	case step.inside() && !f.given("master-addr"):
		port := f.masterPort
		if !f.given("master-port") {
			port = step.port(in.Ports)
		}
		r, err := hostedAt("SLURM_STEP_NODELIST", step.nodes[0], port)
		r.IsHost, r.slurmNode, r.slurmAddr = new(step.first), step.nodes[0], step.firstAddr
		return r, err
	case f.backend == "c10d" && !f.given("master-addr") && !f.given("master-port"):
		return hostedAt("--rdzv-endpoint", "localhost", defaultEndpointPort)
	}
	if f.masterPort < 1 || f.masterPort > 65535 {
		return Rendezvous{}, fmt.Errorf("--master-port %d is outside 1 to 65535", f.masterPort)
	}
	r, err := hostedAt("--master-addr", f.masterAddr, f.masterPort)
	if f.given("node-rank") {
		r.IsHost = new(f.nodeRank == 0)
	}
	return r, err
}

func (f *Flags) atEndpoint(most int) (Rendezvous, error) {
	endpoint := strings.TrimSpace(f.endpoint)
	if _, port, _ := net.SplitHostPort(endpoint); port == "0" {
		if most > 1 {
			return Rendezvous{}, errors.New("--rdzv-endpoint has port 0, which the other nodes cannot find; name a port")
		}
		return Rendezvous{Way: Standalone}, nil
	}
	r, err := hostedAt("--rdzv-endpoint", endpoint, defaultEndpointPort)
	if f.given("rdzv-backend") && f.backend == "static" && f.given("node-rank") {
		r.IsHost = new(f.nodeRank == 0)
	}
	return r, err
}

func hostedAt(source, host string, defaultPort int) (Rendezvous, error) {
	hostPort, err := address.HostPort(host, defaultPort)
	if strings.HasPrefix(hostPort, ":") {
		err = fmt.Errorf("%q has no host; see whether a variable in it was empty", host)
	}
	if err != nil {
		return Rendezvous{}, fmt.Errorf("%s: %w", source, err)
	}
	return Rendezvous{Way: Hosted, Address: hostPort}, nil
}

// applyConf reads --rdzv-conf, from which heededConf has taken the unknown keys.
func (f *Flags) applyConf(l *Launch) error {
	l.JoinTimeout, l.CloseTimeout = defaultJoinTimeout, 5*time.Second
	// torchrun gives up on a node after some heartbeats: by default 3, 5 s apart.
	var interval time.Duration
	var attempts int
	for entry := range strings.SplitSeq(f.conf, ",") {
		key, value, _ := strings.Cut(entry, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		var err error
		switch key {
		case "":
			if value != "" {
				err = errors.New("expected KEY=VALUE")
			}
		case "join_timeout", "timeout":
			l.JoinTimeout, err = parseTimeout(value)
		case "read_timeout":
			l.ReadTimeout, err = parseTimeout(value)
		case "close_timeout":
			l.CloseTimeout, err = parseTimeout(value)
		case "last_call_timeout":
			var lastCall time.Duration
			lastCall, err = parseSeconds(value)
			l.Job.LastCall = new(api.Duration(lastCall))
		case "keep_alive_interval":
			interval, err = parseTimeout(value)
		case "keep_alive_max_attempt":
			if attempts, _ = parseInt(value); attempts < 1 {
				err = errors.New("expected a number above 0")
			}
		case "heartbeat_timeout":
			_, err = parseTimeout(value) // a heartbeat here has the whole failure timeout
		case "is_host":
			l.IsHost, err = parseBool(value)
		case "store_type":
			if !strings.EqualFold(value, "tcp") {
				err = errors.New("only tcp is supported; give --rdzv-endpoint HOST:PORT")
			}
		}
		if err != nil {
			return fmt.Errorf("--rdzv-conf %q: %w", entry, err)
		}
	}

	l.FailureTimeout = f.failureTimeout
	if !f.given("failure-timeout") && (interval > 0 || attempts > 0) {
		seconds := cmp.Or(interval.Seconds(), 5) * float64(cmp.Or(attempts, 3))
		l.FailureTimeout = time.Duration(min(seconds, time.Hour.Seconds()) * float64(time.Second))
	}
	if err := model.CheckFailureTimeout(l.FailureTimeout); err != nil {
		return err
	}
	l.ReadTimeout = cmp.Or(l.ReadTimeout, l.FailureTimeout)
	return nil
}

func parseTimeout(text string) (time.Duration, error) {
	d, err := parseSeconds(text)
	if err != nil || d == 0 {
		return 0, errors.New("expected a number of seconds above 0")
	}
	return d, nil
}

// parseBool knows torchrun's spellings.
func parseBool(text string) (*bool, error) {
	switch strings.ToLower(text) {
	case "1", "true", "t", "yes", "y":
		return new(true), nil
	case "0", "false", "f", "no", "n":
		return new(false), nil
	}
	return nil, errors.New("expected true or false")
}
