package install

import (
	"os"
	"path/filepath"
)

// TempDir returns the first place with room for a small file, of those in which
// Python's tempfile looks and /dev/shm. If there is none, it returns the usual one.
func TempDir() string {
	for _, place := range []string{os.TempDir(), "/tmp", "/var/tmp", "/dev/shm", "."} {
		if place, err := filepath.Abs(place); err == nil && hasRoom(place) {
			return place
		}
	}
	return os.TempDir()
}

// hasRoom tries a write, since a full file system may still take an empty file.
func hasRoom(dir string) bool {
	trial, err := os.CreateTemp(dir, ".rankcoord-")
	if err != nil {
		return false
	}
	defer os.Remove(trial.Name())
	defer trial.Close()
	_, err = trial.Write(make([]byte, 8<<10))
	return err == nil
}
