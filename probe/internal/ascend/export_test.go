package ascend

import (
	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

var ParseMap, ParseList, ParseHCCN = parseMap, parseList, parseHCCN

// ReadInfo reads the chips as a probe does where npu-smi has neither a map nor a list.
func ReadInfo(text string) ([]driver.Reading, error) {
	chips, err := parseInfo(text)
	if err != nil {
		return nil, err
	}
	return identify(chips, countChips(keysOf(chips)), nil, nil)
}

// LogicalIDs returns them by card and chip.
func LogicalIDs(ids map[chipKey]chipIDs) map[[2]int]int {
	logical := map[[2]int]int{}
	for key, id := range ids {
		logical[[2]int{key.card, key.chip}] = id.logical
	}
	return logical
}
