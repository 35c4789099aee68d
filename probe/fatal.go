package probe

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

// defaultFatalXids are those after which NVIDIA's catalog says to reset the GPU or
// to restart the machine, with 48 and 74, on which DCGM always fails a GPU.
const defaultFatalXids = "46,48,62,64,74,79,95,109,110,119,120,136,140,143,155,156,158"

// fatalSet has the reasons for which a device fails, among those that a site may choose.
type fatalSet map[string]bool

// parseFatal reads [Options.FatalXids].
func parseFatal(list string) (fatalSet, error) {
	entries := strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' || r == ' ' })
	signed := func(entry string) bool { return entry[0] == '+' || entry[0] == '-' }
	set := fatalSet{driver.UncorrectedECC: true}
	if !slices.ContainsFunc(entries, func(entry string) bool { return !signed(entry) }) {
		entries = append(strings.Split(defaultFatalXids, ","), entries...)
	}
	for _, entry := range entries {
		name := entry
		if signed(entry) {
			name = entry[1:]
		}
		if xid, ok := driver.Number(name); ok {
			set[driver.XidPrefix+strconv.Itoa(xid)] = entry[0] != '-'
		} else if name == "ecc" {
			set[driver.UncorrectedECC] = entry[0] != '-'
		} else {
			return nil, fmt.Errorf("--fatal-xids: %.32q is not an Xid's number or ecc: write a list such as 48,79, or changes to the default such as +94,-109,-ecc", entry)
		}
	}
	return set, nil
}

// tolerates reports whether an event leaves its device in use.
func (s fatalSet) tolerates(reason string) bool {
	return !s[reason] && (reason == driver.UncorrectedECC || strings.HasPrefix(reason, driver.XidPrefix))
}

// judgeECC makes a fault or a warning of an uncorrected ECC error.
func (s fatalSet) judgeECC(r *driver.Reading) {
	if r.BadECC && s.tolerates(driver.UncorrectedECC) {
		r.Warn(driver.UncorrectedECC)
	} else if r.BadECC {
		r.Fail(driver.UncorrectedECC)
	}
}
