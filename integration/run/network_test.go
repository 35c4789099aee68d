//go:build linux && system

package run

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/netlab"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// machine is a host of a lab with its own /etc/hosts.
type machine struct {
	*netlab.Host
	t     *testing.T
	hosts string
}

func newMachine(t *testing.T, net *netlab.Lab, hosts string) machine {
	return machine{net.AddHost(), t, rig.File(t, "hosts", "127.0.0.1 localhost\n"+hosts+"\n")}
}

func (m machine) sh(line string) {
	m.t.Helper()
	rig.Start(m.t, nil, m.Command("sh", "-ec", line)...).Succeed()
}

// addOffice gives a machine a default route through a network that the others are not on.
func (m machine) addOffice() {
	m.sh("ip link add office type veth peer name wall; ip address add 198.51.100.1/24 dev office; " +
		"ip link set office up; ip link set wall up; ip route add default via 198.51.100.254")
}

// runs returns a job whose launchers start on the machine. It has no name server.
func (m machine) runs(j *rig.Job) *rig.Job {
	const script = `mount --bind "$0" /etc/hosts; mount --bind "$1" /etc/resolv.conf; shift; exec "$@"`
	return j.Under(m.Command("unshare", "--mount", "sh", "-ec", script, m.hosts, rig.File(m.t, "resolv.conf", "nameserver 127.0.0.1\n"))...)
}

func TestSystemRunThroughOneForwardedPort(t *testing.T) {
	t.Parallel()
	netlab.Run(t, func(net *netlab.Lab) {
		const service = "203.0.113.10 service"
		a, b := newMachine(t, net, service), newMachine(t, net, service)
		a.addOffice()
		b.sh("ip route add default via 192.0.2.254; nft 'table ip service { chain out { type nat hook output priority -100; " +
			"ip daddr 203.0.113.10 tcp dport 80 dnat to " + a.IP + ":29500; }; }'")
		net.Reject(a.Host, 1, 29499)
		net.Reject(a.Host, 29501, 65535)
		j := rig.NewJob(t, "--nnodes", "2", "--master-addr", "service", "--max-restarts", "1")
		host, guest := a.runs(j).Launch("a", "--node-rank", "0"), b.runs(j).Launch("b", "--node-rank", "1", "--master-port", "80")
		j.Expect(1, "MASTER_ADDR", a.IP)
		j.Exit(1, 1, 3)
		j.Expect(2, "NODE", "a", "b")
		j.Succeed(host, guest)
	})
}

func TestSystemRunAdvertisesWhatItsPeersReach(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{
		"own name is loopback": {"--master-addr", "n0"},
		"localhost":            {"--master-addr", "localhost"},
		"told loopback":        {"--master-addr", "192.0.2.1", "--advertise", "127.0.0.1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			netlab.Run(t, func(net *netlab.Lab) {
				a, b := newMachine(t, net, "127.0.1.1 n0"), newMachine(t, net, "")
				a.addOffice()
				j := rig.NewJob(t, "--nnodes", "3")
				local := func(nodeRank int) *rig.Process {
					return a.runs(j).Launch("a"+strconv.Itoa(nodeRank), append([]string{"--node-rank", strconv.Itoa(nodeRank)}, flags...)...)
				}
				launchers := []*rig.Process{local(1), local(0), b.runs(j).Launch("b", "--node-rank", "2", "--master-addr", a.IP)}
				j.Expect(1, "MASTER_ADDR", a.IP)
				j.Expect(1, "GLOO_SOCKET_IFNAME", "eth0")
				j.Succeed(launchers...)
			})
		})
	}
}

func TestSystemRunHostsOnceItsNameResolves(t *testing.T) {
	t.Parallel()
	netlab.Run(t, func(net *netlab.Lab) {
		a := newMachine(t, net, "")
		j := rig.NewJob(t, "--nnodes", "1", "--rdzv-endpoint", "pod-0.job")
		launcher := a.runs(j).Launch("a")
		launcher.Await("cannot reach pod-0.job:29400")
		j.Must(os.WriteFile(a.hosts, []byte(a.IP+" pod-0.job\n"), 0o600))
		j.Expect(1, "MASTER_ADDR", a.IP)
		j.Succeed(launcher)
	})
}

func TestSystemRunInAStepWhoseNamesAreNotInDNS(t *testing.T) {
	t.Parallel()
	netlab.Run(t, func(net *netlab.Lab) {
		a, b, c := newMachine(t, net, ""), newMachine(t, net, ""), newMachine(t, net, "")
		j := rig.NewJob(t).With(runSlurmStep(t, "n[0-2]")...)
		task := func(m machine, id string, variables ...string) *rig.Process {
			return m.runs(j).With("SLURM_NODEID="+id, "SLURMD_NODENAME=n"+id).With(variables...).Start()
		}
		scontrol := rig.File(t, "scontrol", "#!/bin/sh\necho \"NodeName=$3\n   NodeAddr="+a.IP+" NodeHostName=x\"\n")
		j.Must(os.Chmod(scontrol, 0o700))
		launchers := []*rig.Process{
			task(a, "0"),
			task(b, "1", "PATH="+filepath.Dir(scontrol)+":"+os.Getenv("PATH")),
			task(c, "2", "ENVIRONMENT=BATCH", "SLURM_JOB_NODELIST=n[0-2]", "SLURM_LAUNCH_NODE_IPADDR="+a.IP),
		}
		j.Expect(1, "MASTER_ADDR", a.IP)
		j.Succeed(launchers...)
	})
}
