//go:build linux

package rig

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Root returns the path of parts in the checkout.
func Root(parts ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..", filepath.Join(parts...))
}

// File writes a file in a temporary folder, and returns its path.
func File(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	Must(t, os.WriteFile(path, []byte(content), 0o700))
	return path
}

// Text returns what is in a file.
func Text(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	Must(t, err)
	return string(text)
}

// Python returns the interpreter that has PyTorch and Lightning.
func Python(t testing.TB) string { return interpreter(t, "COORD_TEST_PYTHON") }

// JAXPython returns the interpreter that has JAX.
func JAXPython(t testing.TB) string { return interpreter(t, "COORD_TEST_JAX_PYTHON") }

func interpreter(t testing.TB, variable string) string {
	t.Helper()
	path := os.Getenv(variable)
	if path == "" {
		t.Fatalf("%s names no Python; `make test-frameworks` installs one and sets it", variable)
	}
	return path
}
