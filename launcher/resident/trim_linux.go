package resident

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

type mapping struct{ start, end uintptr }

// Trim unmaps the program's code and constants. What is used again comes back
// from the page cache.
func Trim() {
	// Parsing comes first, or it would bring its own code back.
	for _, m := range cleanMappings() {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_NOHUGEPAGE)
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED)
	}
}

// cleanMappings lists the read-only mappings of files that have no anonymous
// page, and so no relocation that unmapping would undo.
func cleanMappings() (clean []mapping) {
	smaps, _ := os.ReadFile("/proc/self/smaps")
	var m mapping
	var readOnlyFile bool
	for line := range strings.Lines(string(smaps)) {
		switch fields := strings.Fields(line); {
		case len(fields) < 2:
		case !strings.HasSuffix(fields[0], ":"): // range, permissions, offset, device, inode, path
			_, err := fmt.Sscanf(fields[0], "%x-%x", &m.start, &m.end)
			readOnlyFile = err == nil && !strings.Contains(fields[1], "w") && len(fields) > 5 && fields[5][0] == '/'
		case readOnlyFile && fields[0] == "Anonymous:" && fields[1] == "0":
			clean = append(clean, m)
		}
	}
	return clean
}
