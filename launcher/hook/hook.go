// Package hook gets a little Python into a worker's interpreter, before its
// script, with nothing installed and no folder to write to.
//
// The Python files of this folder are served as a zip archive in memory, which
// goes first on PYTHONPATH. Python finds its sitecustomize there, which removes
// every trace of that and starts the parts that the environment asks for. An
// interpreter that is run with -I, -S or -E has no hook, nor has any but Linux's.
package hook

import (
	"archive/zip"
	"bytes"
	"crypto/rand"
	"embed"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/rankcoord/rankcoord/internal/install"
)

// WatchVariable is passed, if a worker has it, to start in watch.py. The script does not see it.
const WatchVariable = "COORD_HOOK_WATCH"

// pathVariable tells sitecustomize.py what PYTHONPATH was: unset, empty or set.
const pathVariable = "COORD_HOOK_PATH"

//go:embed all:*.py
var sources embed.FS

// Install returns env with what loads the hook, for as long as this process
// lives. Where there can be no hook it returns env as it is, and why.
func Install(env []string) ([]string, error) {
	entry, err := pathEntry()
	if err != nil {
		return env, fmt.Errorf("serve the workers' Python hook from memory: %w", err)
	}
	was := "unset"
	env = slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		value, found := strings.CutPrefix(variable, "PYTHONPATH=")
		if found && value == "" {
			was = "empty"
		} else if found {
			was, entry = "set", entry+":"+value
		}
		return found || strings.HasPrefix(variable, pathVariable+"=")
	})
	return append(env, "PYTHONPATH="+entry, pathVariable+"="+was), nil
}

// Available reports whether Install works in this process.
func Available() bool {
	_, err := pathEntry()
	return err == nil
}

// pathEntry names a folder in the archive. The name is random because the path
// holds a process id, which passes to a stranger once this process has ended.
var pathEntry = sync.OnceValues(func() (_ string, err error) {
	if served, err = install.MemoryFile("hook"); err != nil {
		return "", err
	}
	folder := "rankcoord-" + rand.Text()
	_, err = served.Write(archive(folder))
	return path.Join(served.Name(), folder), err
})

// served keeps the archive from being closed as garbage.
var served *os.File

// archive is not compressed, so that Python needs no zlib. Nothing in memory can fail to be read or written.
func archive(folder string) []byte {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	files, _ := sources.ReadDir(".")
	for _, f := range files {
		name := f.Name()
		text, _ := sources.ReadFile(name)
		if name != "sitecustomize.py" {
			name = path.Join("_rankcoord_hook", name)
		}
		member, _ := w.CreateHeader(&zip.FileHeader{Name: path.Join(folder, name), Method: zip.Store})
		_, _ = member.Write(text)
	}
	_ = w.Close()
	return packed.Bytes()
}
