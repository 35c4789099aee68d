package proctree

import "time"

// Usage is what the kernel says of one process.
type Usage struct {
	PID int
	// State is its main thread's, as ps gives it.
	State byte
	// CPU is the time that it, and the children that it has waited for, have used.
	CPU time.Duration
}

// Families takes the ids of some descendants of this process. For each, it returns the usage of
// that process and then of its own descendants. It leaves out any process that has gone.
func Families(pids []int) map[int][]Usage {
	// The four fields from timesField on are the user and system times of the process and of its children.
	const timesField, tick = 14, 10 * time.Millisecond
	heads, families := map[int]int{}, map[int][]Usage{}
	for _, pid := range pids {
		heads[pid] = pid
	}
	for _, p := range descendants() {
		if heads[p.pid] == 0 {
			heads[p.pid] = heads[p.parent]
		}
		head := heads[p.pid]
		if head == 0 {
			continue
		}
		if s := readStat(p.pid); len(s) > 0 {
			u := Usage{PID: p.pid, State: s[0][0]}
			for field := range 4 {
				u.CPU += time.Duration(s.number(timesField+field)) * tick
			}
			families[head] = append(families[head], u)
		}
	}
	return families
}
