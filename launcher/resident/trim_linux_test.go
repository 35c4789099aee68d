package resident

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func TestTrimDropsOnlyWhatTheFileStillHolds(t *testing.T) {
	const size = 1 << 16
	name := filepath.Join(t.TempDir(), "data")
	must(t, os.WriteFile(name, bytes.Repeat([]byte{1}, size), 0o600))
	file, err := os.Open(name)
	must(t, err)
	defer file.Close()
	mapFile := func(protection int) []byte {
		data, err := unix.Mmap(int(file.Fd()), 0, size, protection, unix.MAP_PRIVATE)
		must(t, err)
		t.Cleanup(func() { must(t, unix.Munmap(data)) })
		return data
	}
	clean, relocated := mapFile(unix.PROT_READ), mapFile(unix.PROT_READ|unix.PROT_WRITE)
	relocated[0] = clean[0] + 1
	must(t, unix.Mprotect(relocated, unix.PROT_READ))
	if !mapped(t, clean) {
		t.Fatal("a page that was read is not mapped")
	}

	Trim()
	if mapped(t, clean) {
		t.Error("a clean page is still mapped")
	}
	if clean[0] != 1 || relocated[0] != 2 {
		t.Errorf("the mappings now read %d and %d, want 1 and 2", clean[0], relocated[0])
	}
}

// mapped reports whether the first page of data is in this process's page table.
func mapped(t *testing.T, data []byte) bool {
	t.Helper()
	pagemap, err := os.Open("/proc/self/pagemap")
	must(t, err)
	defer pagemap.Close()
	entry, page := make([]byte, 8), int64(uintptr(unsafe.Pointer(&data[0])))/int64(os.Getpagesize())
	_, err = pagemap.ReadAt(entry, 8*page)
	must(t, err)
	return binary.NativeEndian.Uint64(entry)>>63 == 1
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
