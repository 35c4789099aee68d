package ascend

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

type chipIDs struct {
	logical  int
	physical *int
}

// identify gives each chip its ids and its address, and puts the chips in order.
// nodes are the numbers of the device nodes.
func identify(chips []listedChip, numbering map[chipKey]chipIDs, nodes []int, addresses map[int]string) ([]driver.Reading, error) {
	all := make([]driver.Reading, len(chips))
	for i, c := range chips {
		ids := numbering[c.key]
		c.Index = ids.logical
		c.PhysicalID = cmp.Or(c.PhysicalID, ids.physical)
		if c.PhysicalID == nil && len(nodes) == len(chips) && c.Index < len(nodes) {
			c.PhysicalID = &nodes[c.Index] // logical ids count the device nodes
		}
		// Training cards before the A3 have one chip, numbered as the card is.
		c.PhysicalID = cmp.Or(c.PhysicalID, c.device, &c.key.card)
		c.IP = addresses[*c.PhysicalID]
		all[i] = c.Reading
	}
	return driver.InOrder(all)
}

// numberChips gives each chip its ids: from the driver's map, else by counting
// through its list of cards, else by counting the chips themselves.
func numberChips(ctx context.Context, smi driver.Tool, chips []chipKey) map[chipKey]chipIDs {
	for _, way := range []struct {
		flag  string
		parse func(string) map[chipKey]chipIDs
	}{{"-m", parseMap}, {"-l", parseList}} {
		out, _ := smi.Run(ctx, "info", way.flag) // judged by what it lists
		ids := way.parse(out)
		if !slices.ContainsFunc(chips, func(k chipKey) bool { _, ok := ids[k]; return !ok }) {
			return ids
		}
	}
	return countChips(chips)
}

func countChips(chips []chipKey) map[chipKey]chipIDs {
	ids := map[chipKey]chipIDs{}
	for i, key := range slices.SortedFunc(slices.Values(chips), chipKey.compare) {
		ids[key] = chipIDs{logical: i}
	}
	return ids
}

// parseMap reads "npu-smi info -m". On the 950 it has no logical ids.
func parseMap(text string) map[chipKey]chipIDs {
	var labels []string
	var keys []chipKey
	var rows []map[string]string
	for line := range strings.Lines(text) {
		if strings.Contains(line, "NPU ID") {
			labels = strings.Fields(oneWordLabels.Replace(line))
			continue
		}
		row := map[string]string{}
		driver.Zip(row, labels, strings.Fields(line))
		if key, ok := chipKeyOf(row); ok && row["Logic"] != "-" && !strings.EqualFold(row["Name"], "Mcu") {
			keys, rows = append(keys, key), append(rows, row)
		}
	}
	ids := countChips(keys)
	for i, row := range rows {
		counted := ids[keys[i]].logical
		ids[keys[i]] = chipIDs{logical: *cmp.Or(driver.Figure[int](row["Logic"]), &counted), physical: driver.Figure[int](row["Phy-ID"])}
	}
	return ids
}

// parseList reads "npu-smi info -l", which tells each card's number of chips.
func parseList(text string) map[chipKey]chipIDs {
	const maxChipsOnCard = 16
	var keys []chipKey
	card := 0
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(line, ":")
		switch n, _ := driver.Number(strings.TrimSpace(value)); strings.TrimSpace(name) {
		case "NPU ID":
			card = n
		case "Chip Count":
			for chip := range min(n, maxChipsOnCard) {
				keys = append(keys, chipKey{card, chip})
			}
		}
	}
	return countChips(keys)
}
