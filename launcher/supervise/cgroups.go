package supervise

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// cgroup is a folder that may limit this process's memory, and so its workers'.
type cgroup struct {
	dir string
	v1  bool
}

// memoryCgroups lists this process's cgroup and those above it, the nearest first.
func memoryCgroups(root fs.FS) (found []cgroup) {
	cgroups, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(cgroups)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, dir, _ := strings.Cut(rest, ":")
		mount, v1 := "sys/fs/cgroup", slices.Contains(strings.Split(controllers, ","), "memory")
		if v1 {
			mount += "/memory"
		} else if controllers != "" {
			continue
		}
		// In a container the mount's root may be this very cgroup.
		for dir = path.Join("/", dir); dir != "/"; dir = path.Dir(dir) {
			found = append(found, cgroup{path.Join(mount, dir), v1})
		}
		found = append(found, cgroup{mount, v1})
	}
	return found
}
