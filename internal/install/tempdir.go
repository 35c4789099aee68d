package install

import (
	"os"
	"path/filepath"
	"slices"
)

// TempPlaces lists where temporary files may go, best first: the places in which
// Python's tempfile looks, with /dev/shm and the home folder before its last resort.
func TempPlaces() (places []string) {
	home, _ := os.UserHomeDir() // without one, "" is the current folder too
	for _, place := range []string{os.TempDir(), "/tmp", "/var/tmp", "/dev/shm", home, "."} {
		if place, err := filepath.Abs(place); err == nil && !slices.Contains(places, place) {
			places = append(places, place)
		}
	}
	return places
}

// TempDir returns the first of TempPlaces that has room. If none has, it returns the usual one.
func TempDir() string {
	places := TempPlaces()
	if i := slices.IndexFunc(places, HasRoom); i >= 0 {
		return places[i]
	}
	return os.TempDir()
}

// HasRoom tries to write a small file in dir, since a full file system may still take an empty one.
func HasRoom(dir string) bool {
	trial, err := os.CreateTemp(dir, ".rankcoord-")
	if err != nil {
		return false
	}
	defer os.Remove(trial.Name())
	defer trial.Close()
	_, err = trial.Write(make([]byte, 8<<10))
	return err == nil
}
