// Package runs lets a user's commands find the jobs that their own launchers
// host. Such a job's coordinator has a port and perhaps a secret that nobody
// chose, so each launcher leaves a record in the user's state folder, which a
// shared home takes to other machines.
package runs

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/install"
)

// folder holds records as JSON files. Only those that are private to this user
// count, since a record says where to connect and whom to trust.
type folder string

const (
	running folder = "running"
	failed  folder = "failed"
)

func (f folder) path(name ...string) (string, error) {
	return install.StateDir(slices.Concat([]string{"runs", string(f)}, name)...)
}

// write makes a record appear whole.
func (f folder) write(name string, record any) error {
	path, err := f.path(name)
	if err != nil {
		return err
	}
	file, err := createIn(filepath.Dir(path))
	if errors.Is(err, fs.ErrNotExist) { // a launcher that was leaving has removed the empty folder
		file, err = createIn(filepath.Dir(path))
	}
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if isPrivate(file) {
		err = json.NewEncoder(file).Encode(record)
	} else {
		err = fmt.Errorf("the file system of %s does not keep a file to its owner", filepath.Dir(path))
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func createIn(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return os.CreateTemp(dir, ".*")
}

// missing returns the folders that a write would have to make, the innermost first.
func (f folder) missing() (dirs []string) {
	for dir, _ := f.path(); dir != filepath.Dir(dir) && dir != ""; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func (f folder) read(name string, record any) bool {
	path, _ := f.path(name) // it fails as list does, which has given the name
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return isPrivate(file) && json.NewDecoder(io.LimitReader(file, 2*api.MaxBodyBytes)).Decode(record) == nil
}

func (f folder) remove(name string) {
	if path, err := f.path(name); err == nil {
		_ = os.Remove(path) // what stays is overlooked
	}
}

// list returns the files, the latest first. A folder that cannot be read has none.
func (f folder) list() (files []fs.FileInfo) {
	path, _ := f.path()
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return files
}

func age(file fs.FileInfo) time.Duration { return time.Since(file.ModTime()) }
