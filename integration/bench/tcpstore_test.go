//go:build linux && bench

package bench

import (
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rankcoord/rankcoord/integration/bench/internal/report"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/launcher/tcpstore"
	st "github.com/rankcoord/rankcoord/launcher/tcpstore/storetest"
)

const storeClients, storeBarriers = 4096, 10

const pyTorchsStore = `import signal, sys, torch.distributed as d
store = d.TCPStore("127.0.0.1", int(sys.argv[1]), is_master=True)
print("listening", flush=True)
signal.pause()`

// serveTCPStore is the role of a supervisor that does nothing but serve the store.
func serveTCPStore(port string) error {
	number, _ := strconv.Atoi(port)
	if _, err := tcpstore.Listen(tcpstore.Config{Hosts: []string{"127.0.0.1"}, Port: number, Ranks: storeClients, Logger: slog.Default()}); err != nil {
		return err
	}
	fmt.Println("listening")
	select {}
}

// storeServer is one implementation of TCPStore, and what has been measured of it.
type storeServer struct {
	*rig.Process
	address string
	// meetings counts the uses of the store, so that each has fresh keys.
	meetings int

	meeting, cpu, killing, killingFew times
}

// tcpstore sends the same requests to the supervisor's store and to PyTorch's own.
func (s *suite) tcpstore(t *testing.T) {
	listening := func(start func(port string) *rig.Process) *storeServer {
		port := strconv.Itoa(rig.Ports(t))
		server := &storeServer{Process: start(port), address: net.JoinHostPort("127.0.0.1", port)}
		server.Await("listening")
		return server
	}
	ours := listening(func(port string) *rig.Process { return startRole(t, rig.Env(t), tcpStore, port) })
	theirs := listening(func(port string) *rig.Process {
		return rig.Start(t, rig.Env(t), rig.Python(t), "-c", pyTorchsStore, port)
	})
	for range s.repeats {
		trial(t, "pytorch", theirs.measure)
		trial(t, "rankcoord", ours.measure)
	}
	if len(ours.meeting) == 0 || len(theirs.meeting) == 0 {
		return // -run has left one of them out
	}
	s.Add(report.Row{
		What:   fmt.Sprintf("The store against PyTorch's: %s clients connect and pass %d fresh barriers (median of %d)", report.Thousands(storeClients), storeBarriers, s.repeats),
		Figure: ours.meeting.median(), Baseline: theirs.meeting.median(), Goal: report.RatioAtMost(1),
	})
	s.Add(report.Row{What: "  the server's CPU time for that", Figure: ours.cpu.median(), Baseline: theirs.cpu.median()})
	s.Add(report.Row{
		What:   "  all are killed while waiting, until it has let go of them",
		Figure: ours.killing.median(), Baseline: theirs.killing.median(),
	})
	s.Add(report.Row{
		What:   "  that against 4 times the time for a quarter of the clients",
		Figure: ours.killing.median(), Baseline: report.Time(4 * report.Median(ours.killingFew)), Goal: report.RatioAtMost(1.5),
	})
	s.Note("Store: the clients are goroutines of one process, which shares the cores with the server. They send what PyTorch's client does: " +
		"a barrier is an add, a set by the last to arrive, and a wait.")
}

func (server *storeServer) measure(t *testing.T) {
	began, cpu := time.Now(), usageOf(t, server.PID()).cpu
	clients := server.meet(t, storeClients)
	server.meeting.add(t, "met", time.Since(began))
	server.cpu.add(t, "CPU", usageOf(t, server.PID()).cpu-cpu)
	server.killing.add(t, "killed", server.kill(t, clients))
	server.killingFew.add(t, "killed a quarter", server.kill(t, server.meet(t, storeClients/4)))
}

// meet connects some clients, and takes them through the barriers.
func (server *storeServer) meet(t *testing.T, count int) []*st.Client {
	server.meetings++
	clients := make([]*st.Client, count)
	var group errgroup.Group
	for i := range clients {
		group.Go(func() error {
			c, err := st.Dial(server.address)
			if err != nil {
				return err
			}
			clients[i] = c
			c.Send(st.Add, "init/", 1).Number()
			for barrier := range storeBarriers {
				key := fmt.Sprintf("/default_pg/barrier/%d/%d/", server.meetings, barrier)
				if c.Send(st.Add, key+"num_members", 1).Number() == count {
					c.Send(st.Set, key+"last_member", "1")
				}
				c.Send(st.Wait, 1, key+"last_member").Byte()
			}
			return c.Err
		})
	}
	rig.Must(t, group.Wait())
	return clients
}

// kill lets each client wait for a key of its own, as gloo's do, and returns how long the server takes to see them all go.
func (server *storeServer) kill(t *testing.T, clients []*st.Client) time.Duration {
	for i, c := range clients {
		c.Send(st.Wait, 1, fmt.Sprint("/never/", i)).Sync()
		rig.Must(t, c.Err)
	}
	began := time.Now()
	for _, c := range clients {
		rig.Must(t, c.Conn.(*net.TCPConn).CloseWrite())
	}
	for _, c := range clients {
		c.Byte() // which ends when the server closes its side
		c.Close()
	}
	return time.Since(began)
}
