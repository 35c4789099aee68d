package hostlist

import (
	"fmt"
	"strconv"
	"strings"
)

// Strides writes numbers in the order given, with evenly rising runs shortened:
// "0-4088:8" is every eighth. That keeps a process group short however large it is.
func Strides(ints []int) string {
	var runs []string
	for i := 0; i < len(ints); {
		end := i + 1
		for end < len(ints) && ints[end] > ints[end-1] && ints[end]-ints[end-1] == ints[i+1]-ints[i] {
			end++
		}
		run := strconv.Itoa(ints[i])
		switch {
		case end-i < 3:
			end = i + 1
		case ints[i+1] == ints[i]+1:
			run += fmt.Sprintf("-%d", ints[end-1])
		default:
			run += fmt.Sprintf("-%d:%d", ints[end-1], ints[i+1]-ints[i])
		}
		runs, i = append(runs, run), end
	}
	return strings.Join(runs, ",")
}

// ParseStrides reads what Strides writes. It refuses a number that is not below limit, and more numbers than that.
func ParseStrides(s string, limit int) (ints []int, err error) {
	for run := range strings.FieldsFuncSeq(s, func(r rune) bool { return r == ',' }) {
		first, last, step, ok := parseRun(run)
		if !ok || last >= limit || len(ints)+(last-first)/step >= limit {
			return nil, fmt.Errorf("%.64q is not a list of numbers below %d, such as 0-24:8,31", s, limit)
		}
		for i := range (last-first)/step + 1 {
			ints = append(ints, first+i*step)
		}
	}
	return ints, nil
}

func parseRun(run string) (first, last, step int, ok bool) {
	run, by, strided := strings.Cut(run, ":")
	from, to, ranged := strings.Cut(run, "-")
	if !strided {
		by = "1"
	}
	if !ranged {
		to = from
	}
	first, err1 := strconv.Atoi(from)
	last, err2 := strconv.Atoi(to)
	step, err3 := strconv.Atoi(by)
	return first, last, step, err1 == nil && err2 == nil && err3 == nil && first <= last && step > 0
}
