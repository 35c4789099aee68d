package supervise

import (
	"io/fs"
	"path"
	"strconv"
	"strings"
)

// Standbys leave one part in spareMemory of each limit on memory to the job.
const spareMemory = 10

// headroom returns the bytes that may be taken before the machine, or any cgroup
// that holds this process, has less than a tenth of its memory available.
func headroom(root fs.FS) int64 {
	room := (number(root, "proc/meminfo", "MemAvailable:") - number(root, "proc/meminfo", "MemTotal:")/spareMemory) << 10
	for _, c := range memoryCgroups(root) {
		limits, used, cache := []string{"memory.max", "memory.high"}, "memory.current", "inactive_file"
		if c.v1 {
			limits, used, cache = []string{"memory.limit_in_bytes"}, "memory.usage_in_bytes", "total_inactive_file"
		}
		for _, name := range limits {
			if limit := number(root, path.Join(c.dir, name), ""); limit > 0 {
				taken := number(root, path.Join(c.dir, used), "") - number(root, path.Join(c.dir, "memory.stat"), cache+" ")
				room = min(room, limit-limit/spareMemory-taken)
			}
		}
	}
	return room
}

// number returns the number that follows a label at the start of one of a file's lines, or 0.
func number(root fs.FS, file, label string) int64 {
	text, _ := fs.ReadFile(root, file)
	for line := range strings.Lines(string(text)) {
		if rest, ok := strings.CutPrefix(line, label); ok {
			n, _ := strconv.ParseInt(strings.TrimSpace(strings.TrimSuffix(rest, "kB\n")), 10, 64)
			return n
		}
	}
	return 0
}
