package show

import (
	"fmt"
	"io"

	"github.com/rankcoord/rankcoord/api"
)

// LiveGroups writes a row for each group that workers have built, and how each kind sits on the network.
// Unless all is set it shortens long lists, and reports whether that left anything out.
func LiveGroups(w io.Writer, live api.LiveGroups, all bool) (elided bool) {
	t, shown := newTable("COMMUNICATOR", "KIND", "SIZE", "RANKS"), map[string]int{}
	for _, group := range live.Groups {
		if shown[group.Kind]++; shown[group.Kind] > mostGroups && !all {
			elided = true
			continue
		}
		text, cut := members(group, all)
		t.add(group.Comm, group.Kind, len(group.Ranks), text)
		elided = elided || cut
	}
	t.write(w)
	if len(live.Locality) > 0 {
		t = newTable("KIND", "GROUPS", "IN A NODE", "IN A DOMAIN", "CROSSING", "LEAVING")
		for _, l := range live.Locality {
			t.add(l.Kind, l.Groups, l.InNode, l.InDomain, l.Crossing, leaving(l.Tiers))
		}
		fmt.Fprintln(w)
		t.write(w)
	}
	return elided
}
