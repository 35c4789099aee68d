// Package standin compiles stand-ins for vendors' shared libraries, against the
// vendors' own headers, so that tests can run the real calling code on a machine
// with no accelerator. That needs Linux and a C compiler.
//
// For the tests of package probe and its vendors, it also makes up a [Host] with
// vendors' tools and a sysfs, and checks what a probe of it reports.
package standin

import (
	"embed"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

//go:embed src
var sources embed.FS

// Library is a compiled stand-in.
type Library struct{ dir string }

// NVML compiles libnvidia-ml.so.1 against go-nvml's nvml.h, leaving out the named
// symbols as an older driver would. src/nvml.c lists its settings.
func NVML(t testing.TB, without ...string) Library {
	t.Helper()
	module := run(t, exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/NVIDIA/go-nvml"))
	return compile(t, "libnvidia-ml.so.1", without, "cc", "nvml.c", "-I"+filepath.Join(module, "pkg", "nvml"))
}

// DXCore compiles libdxcore.so against the headers in Debian's
// directx-headers-dev. src/dxcore.cpp lists its settings.
func DXCore(t testing.TB) Library {
	t.Helper()
	return compile(t, "libdxcore.so", nil, "c++", "dxcore.cpp", "-I/usr/include/wsl/stubs")
}

func compile(t testing.TB, name string, without []string, compiler string, args ...string) Library {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, sources); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(compiler, append(args, "-shared", "-fPIC", "-o", filepath.Join(dir, name))...)
	cmd.Dir = filepath.Join(dir, "src")
	if len(without) > 0 {
		script := filepath.Join(dir, "hidden.map")
		write(t, script, fmt.Sprintf("{ global: *; local: %s; };", strings.Join(without, "; ")))
		cmd.Args = append(cmd.Args, "-Wl,--version-script="+script)
	}
	run(t, cmd)
	return Library{dir}
}

// Machine is the hardware that a stand-in plays. A library can serve many.
type Machine struct {
	library Library
	file    string
}

// Machine starts a machine with these settings. Its UUIDs are its own.
func (l Library) Machine(t testing.TB, settings ...string) Machine {
	t.Helper()
	m := Machine{l, filepath.Join(t.TempDir(), "settings")}
	m.Set(t, settings...)
	return m
}

// Set replaces all the settings at once, also under running processes. Each is
// "[DEVICE] NAME [NUMBER]", as in Set(t, "gpus 4", "2 xid 79").
func (m Machine) Set(t testing.TB, settings ...string) {
	t.Helper()
	serial := crc32.ChecksumIEEE([]byte(m.file))
	write(t, m.file+".new", fmt.Sprintf("%s\nserial %d\n", strings.Join(settings, "\n"), serial))
	if err := os.Rename(m.file+".new", m.file); err != nil {
		t.Fatal(err)
	}
}

// Env returns the NAME=VALUE variables that put a process on the machine.
func (m Machine) Env() []string {
	return []string{"LD_LIBRARY_PATH=" + m.library.dir, "STANDIN_SETTINGS=" + m.file}
}

// PID returns the process that last started the library, or 0.
func (m Machine) PID() int {
	text, _ := os.ReadFile(m.file + ".pid")
	var pid int
	_, _ = fmt.Sscan(string(text), &pid)
	return pid
}

func write(t testing.TB, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func run(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, stderr.String())
	}
	return strings.TrimSpace(string(out))
}
