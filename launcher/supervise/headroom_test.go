package supervise

import (
	"testing"
	"testing/fstest"
)

func TestHeadroomIsThatOfTheTightestLimit(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		files map[string]string
		want  int64
	}{
		"the machine's": {map[string]string{"proc/self/cgroup": "0::/a\n", "sys/fs/cgroup/a/memory.max": "max\n"}, 400 << 10},
		"a parent's, whose cache can be dropped": {map[string]string{
			"proc/self/cgroup": "0::/a/b\n", "sys/fs/cgroup/a/memory.max": "1000\n",
			"sys/fs/cgroup/a/memory.current": "950\n", "sys/fs/cgroup/a/memory.stat": "active_file 7\ninactive_file 200\n",
		}, 150},
		"a full container's, in version 1": {map[string]string{
			"proc/self/cgroup":                           "4:memory:/elsewhere\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "1000\n", "sys/fs/cgroup/memory/memory.usage_in_bytes": "950\n",
		}, -50},
	} {
		root := fstest.MapFS{"proc/meminfo": {Data: []byte("MemTotal:    1000 kB\nMemAvailable:  500 kB\n")}}
		for file, text := range c.files {
			root[file] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := headroom(root); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
