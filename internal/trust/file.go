package trust

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	envSecret   = "COORD_SECRET"
	maxFileSize = 4096
)

// DefaultFile returns where the secret is kept when no file is named: under
// the user's configuration folder.
func DefaultFile() (string, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("no default place for the secret (%w): name a file with --secret-file", err)
	}
	return filepath.Join(dir, "rankcoord", "secret"), nil
}

// Load returns the secret's text: from file if that is not "", else from
// COORD_SECRET, else from the default file if it exists. It returns "" if
// there is no secret.
func Load(file string) (text string, err error) {
	if file != "" {
		return read(file)
	}
	if text := clean(os.Getenv(envSecret)); text != "" {
		return text, nil
	}
	// A service with no home, or one that it may not enter, has no default file.
	if file, err := DefaultFile(); err == nil {
		if _, err := os.Lstat(file); err == nil {
			return read(file)
		}
	}
	return "", nil
}

// Create writes a new secret to file ("" is the default file), readable by its
// owner alone, unless there is one already. Either way it returns what the
// file holds, so processes that race, even over NFS, all get the same secret.
func Create(file string) (text string, created bool, err error) {
	if file == "" {
		if file, err = DefaultFile(); err != nil {
			return "", false, err
		}
	}
	if text, err := read(file); !errors.Is(err, fs.ErrNotExist) || errors.Is(err, errSecretAsPath) {
		return text, false, err
	}
	fresh := Generate()
	writeErr := publish(file, fresh+"\n")
	// The file decides who won: NFS can report a link that it made as failed.
	text, err = read(file)
	if err != nil && writeErr != nil {
		return "", false, fmt.Errorf("cannot create the secret file %s: %w", file, writeErr)
	}
	return text, text == fresh, err
}

// publish makes file appear with all of its content, unless it exists. It
// links, because a rename would replace a rival's file.
func publish(file, content string) error {
	dir := filepath.Dir(file)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	tmp, err := os.CreateTemp(dir, ".secret-*")
	if err != nil {
		return err
	}
	defer os.Remove(tmp.Name())
	_, err = tmp.WriteString(content)
	if err := errors.Join(err, tmp.Sync(), tmp.Close()); err != nil {
		return err
	}
	return os.Link(tmp.Name(), file)
}

func read(file string) (string, error) {
	data, err := ReadFile(file, 1<<20)
	if err != nil {
		return "", fmt.Errorf("cannot read the secret file: %w", err)
	}
	if len(data) > maxFileSize {
		return "", fmt.Errorf("the secret file %s is larger than %d bytes: check that it is the right file", file, maxFileSize)
	}
	text, err := DecodeText(data)
	if err != nil {
		// Random bytes are a good secret, and never have this many zeros.
		if bytes.Count(data, []byte{0}) > len(data)/3 {
			return "", fmt.Errorf("the secret file %s %w", file, err)
		}
		text = string(data)
	}
	// An empty file must not quietly turn security off.
	if text = clean(text); text == "" {
		return "", fmt.Errorf("the secret file %s is empty: remove it and %s", file, makeOne)
	}
	return text, nil
}
