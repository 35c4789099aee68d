package launcher

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyPythonWithTheHookGetsAStore(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"wrapper":  "#!/bin/sh\nexec \"$PYTHON\" -m train\n",
		"entry":    "#!/venv/bin/python3.12\nimport train\n",
		"isolated": "#!/usr/bin/python3 -I\n",
		"plain.sh": "/opt/python-tools/serve\n",
		"binary":   "\x7fELF python ",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for line, want := range map[string]bool{
		"/venv/bin/python -u train.py -I": true,
		"python3 -m train":                true,
		"uv run train.py":                 true,
		"bash DIR/wrapper":                true,
		"DIR/entry":                       true,
		"python3 -u -I train.py":          false,
		"python3 -BS train.py":            false,
		"DIR/isolated":                    false,
		"sh DIR/plain.sh":                 false,
		"DIR/binary":                      false,
	} {
		args := strings.Fields(line)
		for i := range args {
			args[i] = strings.Replace(args[i], "DIR", dir, 1)
		}
		if got := runsPython(args[0], args); got != want {
			t.Errorf("%s: got %v, want %v", line, got, want)
		}
	}
}
