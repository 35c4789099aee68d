package agent

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"slices"

	"github.com/rankcoord/rankcoord/internal/ports"
	"github.com/rankcoord/rankcoord/probe"
	"github.com/rankcoord/rankcoord/probe/device"
)

// reservation keeps launchers that know nothing of each other off the same
// devices. A device looks free until a worker has opened it, many seconds after
// its launcher chose it, so the launcher also holds a name for it in Linux's
// abstract socket namespace. That needs no folder, is the same for all users, and
// is given up however the process ends. Nothing is ever read from the socket.
// The names belong to a network namespace, so containers see each other's only if they share one.
type reservation struct {
	// first has the identities of the reserved devices, if others had to be passed over for them.
	first map[string]bool
	names []io.Closer
}

// Reserve chooses count usable devices that no other launcher on this machine has
// reserved, and offers them before the rest from now on. It returns how many it
// could not find: those will be shared, since a reservation is only a preference.
func (d *Devices) Reserve(count int) (shared int) {
	usable, _ := d.First.Usable(-1)
	if runtime.GOOS != "linux" || len(usable) == 0 {
		return 0
	}
	chosen, passedOver := map[string]bool{}, false
	for _, candidate := range usable {
		if len(chosen) == count {
			break
		}
		name, err := net.ListenPacket("unixgram", reservedName(candidate.Info))
		if err == nil {
			chosen[candidate.Identity("")], d.reserved.names = true, append(d.reserved.names, name)
		} else if ports.InUse(err) {
			passedOver = true
		}
	}
	if !passedOver {
		return 0
	}
	d.reserved.first = chosen
	return count - len(chosen)
}

func reservedName(info device.Info) string {
	identity := info.Identity("")
	if info.Simulated {
		identity += os.Getenv("HOME") // each user makes up their own
	}
	return fmt.Sprintf("@rankcoord/device/%.16x", sha256.Sum256([]byte(identity)))
}

// arrange puts the reserved devices first.
func (r *reservation) arrange(report probe.Report) probe.Report {
	var first, rest []device.Device
	for _, d := range report.Devices {
		if r.first[d.Identity("")] {
			first = append(first, d)
		} else {
			rest = append(rest, d)
		}
	}
	report.Devices = slices.Concat(first, rest)
	return report
}

func (r *reservation) release() {
	for _, name := range r.names {
		name.Close()
	}
}
