package driver

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Number reads a whole number. Vendors have many spellings of "unknown".
func Number(s string) (int, bool) {
	n, err := strconv.ParseUint(s, 10, 31)
	if err != nil {
		return 0, false
	}
	return int(n), true
}

// Figure reads a number that may be followed by a unit, or is nil.
func Figure[T int | int64](s string) *T {
	first, _, _ := strings.Cut(s, " ")
	n, ok := Number(first)
	if !ok {
		return nil
	}
	return new(T(n))
}

// SetMemory takes the two figures in MiB, as far as they are known.
func (r *Reading) SetMemory(used, total string) {
	if t := Figure[int64](total); t != nil && *t > 0 {
		r.MemoryUsedMiB, r.MemoryTotalMiB = Figure[int64](used), *t
	}
}

// SetUsage takes "USED/TOTAL" in MiB.
func (r *Reading) SetUsage(pair string) {
	used, total, _ := strings.Cut(pair, "/")
	r.SetMemory(used, total)
}

var pciPattern = regexp.MustCompile(`([[:xdigit:]]{4,8}):([[:xdigit:]]{2}:[[:xdigit:]]{2}\.[0-7])`)

// PCIAddress finds a PCI address in s and spells it as sysfs does, or is "".
func PCIAddress(s string) string {
	match := pciPattern.FindStringSubmatch(s)
	if match == nil {
		return ""
	}
	domain, _ := strconv.ParseUint(match[1], 16, 32) // the pattern admits nothing else
	return fmt.Sprintf("%04x:%s", domain, strings.ToLower(match[2]))
}

// Printable makes a vendor's text short and safe for a terminal or a log.
func Printable(s string) string {
	const limit = 200
	s = strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, s)
	if len(s) > limit {
		s = strings.ToValidUTF8(s[:limit], "") + "…"
	}
	return strings.TrimSpace(s)
}

// firstLine returns the first line that is not blank, made printable.
func firstLine(s string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(s), "\n")
	return Printable(line)
}

// Numbered returns, in order, the N of each name that is the prefix and a number N.
func Numbered(names []string, prefix string) []int {
	var numbers []int
	for _, name := range names {
		if digits, ok := strings.CutPrefix(name, prefix); ok {
			if n, ok := Number(digits); ok {
				numbers = append(numbers, n)
			}
		}
	}
	slices.Sort(numbers)
	return numbers
}

var uuidPattern = regexp.MustCompile(`^(?:GPU-|MIG-)*[[:xdigit:]][[:alnum:]/-]*$`)

// ValidUUID returns s, or "" if it is one of the words for "unknown".
func ValidUUID(s string) string {
	if uuidPattern.MatchString(s) && strings.Contains(s, "-") {
		return s
	}
	return ""
}
