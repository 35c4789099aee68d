package agent

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// stateFile keeps one value in two files that are overwritten in turn, so that
// a write cut short leaves the one before. Each holds a line with a serial
// number, a length and a checksum, then the value.
//
// This is on the path of every generation, and costs a fraction of creating and
// renaming a file. Nothing is synced: what matters is void after a reboot anyway.
type stateFile struct {
	dir    string
	serial uint64
}

// openStateFile makes the files if they are missing, and returns the latest whole value, or nil.
func openStateFile(dir string) (f *stateFile, latest []byte, err error) {
	f = &stateFile{dir: dir}
	for slot := range uint64(2) {
		content, err := os.ReadFile(f.path(slot))
		if errors.Is(err, fs.ErrNotExist) {
			err = os.WriteFile(f.path(slot), nil, 0o600)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("opening the agent's state: %w", err)
		}
		header, rest, _ := bytes.Cut(content, []byte("\n"))
		var serial, length uint64
		var sum uint32
		if _, err := fmt.Sscan(string(header), &serial, &length, &sum); err != nil || length > uint64(len(rest)) {
			continue
		}
		if value := rest[:length]; crc32.ChecksumIEEE(value) == sum && serial > f.serial {
			f.serial, latest = serial, value
		}
	}
	return f, latest, nil
}

// write stores a value. If it cannot, it leaves none, since an outdated one would take a generation back.
func (f *stateFile) write(value []byte) error {
	err := f.writeNext(value)
	if err != nil {
		_, _ = os.Truncate(f.path(0), 0), os.Truncate(f.path(1), 0) // this needs no free space
	}
	return err
}

func (f *stateFile) writeNext(value []byte) error {
	// O_NONBLOCK means nothing to a regular file, and spares os four calls that set it and clear it again.
	file, err := os.OpenFile(f.path(f.serial+1), os.O_WRONLY|os.O_CREATE|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return err
	}
	content := fmt.Appendf(make([]byte, 0, len(value)+64), "%d %d %d\n", f.serial+1, len(value), crc32.ChecksumIEEE(value))
	_, err = file.Write(append(content, value...))
	if err = errors.Join(err, file.Close()); err == nil {
		f.serial++
	}
	return err
}

func (f *stateFile) path(serial uint64) string {
	return filepath.Join(f.dir, fmt.Sprintf("state.%d", serial%2))
}
