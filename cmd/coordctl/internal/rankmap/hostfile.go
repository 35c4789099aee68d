package rankmap

import (
	"bytes"
	"fmt"
	"io"
	"regexp"

	"github.com/rankcoord/rankcoord/api"
)

// plainHost matches what both a hostfile's reader and ssh take for a host and nothing else.
var plainHost = regexp.MustCompile(`^[\w:][\w:.%-]*$`)

// Hostfile writes a plan as the "HOST slots=N" lines that DeepSpeed and Open MPI
// read, in node-rank order. HOST is the node's address, which needs no DNS. Where
// addresses do not tell the nodes apart, as with several agents on one machine,
// it is the node's name. On bad input it writes nothing.
func Hostfile(w io.Writer, p api.Plan) error {
	if err := checkFormed(p); err != nil {
		return err
	}
	addresses := make(map[string]bool)
	for _, n := range p.Nodes {
		addresses[n.Address] = true
	}
	byAddress := len(addresses) == len(p.Nodes) && !addresses[""]
	var lines bytes.Buffer
	for _, n := range p.Nodes {
		host := n.Name
		if byAddress {
			host = n.Address
		}
		if !plainHost.MatchString(host) {
			return fmt.Errorf("node %q cannot go in a hostfile as %q: give its agent a plain --name and its own --advertise address", n.Name, host)
		}
		fmt.Fprintf(&lines, "%s slots=%d\n", host, n.Ranks)
	}
	_, err := lines.WriteTo(w)
	return err
}

func checkFormed(p api.Plan) error {
	if len(p.Nodes) == 0 {
		return fmt.Errorf("job %q has no nodes yet: wait until it has formed", p.Job)
	}
	return nil
}
