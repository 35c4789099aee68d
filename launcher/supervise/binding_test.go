package supervise

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
)

// fakeMachine has 2 sockets, 4 NUMA nodes, 8 caches and 16 cores. CPU n+16 is the twin of CPU n.
func fakeMachine(t *testing.T, allowed string) machine {
	t.Helper()
	root := fstest.MapFS{}
	put := func(name, format string, args ...any) {
		root[name] = &fstest.MapFile{Data: fmt.Appendf(nil, format+"\n", args...)}
	}
	put("proc/self/status", "Name:\tx\nCpus_allowed_list:\t%s\nMems_allowed:\t1", allowed)
	for id := range 32 {
		dir, core := fmt.Sprint("sys/devices/system/cpu/cpu", id), id%16
		put(dir+"/topology/thread_siblings_list", "%d,%d", core, core+16)
		put(dir+"/topology/physical_package_id", "%d", core/8)
		put(fmt.Sprint(dir, "/node", core/4), "")
		put(dir+"/cache/index0/level", "1")
		put(dir+"/cache/index0/shared_cpu_list", "%d,%d", core, core+16)
		put(dir+"/cache/index3/level", "3")
		put(dir+"/cache/index3/shared_cpu_list", "%d-%d", core&^1, core|1)
	}
	m, err := readMachine(root)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestBind(t *testing.T) {
	for _, test := range []struct {
		mode    bindMode
		allowed string
		nodes   []*int
		want    string
	}{
		{byNode, "0-63", []*int{new(1), new(3)}, "[[4 5 6 7 20 21 22 23] [12 13 14 15 28 29 30 31]]"},
		{byNode, "5-8", []*int{nil, nil, nil}, "[[5 6 7] [8] [5 6 7]]"},
		{bySocket, "0-15", []*int{new(2)}, "[[8 9 10 11 12 13 14 15]]"},
		{byExclusive, "0-31", []*int{new(0), new(1), new(0), new(0)}, "[[0 1 16 17] [4 5 6 7 20 21 22 23] [2 18] [3 19]]"},
		{byCoreComplex, "1-3", []*int{new(0), new(0), new(0)}, "[[2 3] [1] [2 3]]"},
		{byExclusive, "0,16", []*int{new(0), new(0)}, "NUMA node 0 has 1 usable cores for 2 workers"},
		{byNode, "0-3", []*int{new(2)}, "no CPU of NUMA node 2"},
	} {
		bound, err := fakeMachine(t, test.allowed).bind(test.mode, test.nodes)
		got := fmt.Sprint(bound)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("%s within %s: got %s, want %s", test.mode, test.allowed, got, test.want)
		}
	}
}

func TestReadRefusesWhatItCannotSee(t *testing.T) {
	for _, root := range []fstest.MapFS{{}, {"proc/self/status": {Data: []byte("Cpus_allowed_list:\t0-3\n")}}} {
		if _, err := readMachine(root); err == nil || !strings.Contains(err.Error(), "--numa-binding") {
			t.Errorf("err = %v, want one that names the flag", err)
		}
	}
}
