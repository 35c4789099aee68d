package trust

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	extension  = regexp.MustCompile(`\.[a-z]{1,5}$`)
	base64Text = regexp.MustCompile(`^[A-Za-z0-9+/_-]+={0,2}$`)

	errSecretAsPath = errors.New("the name looks like a secret, so it is not shown: give a file's path, such as ./NAME")
)

// ReadFile is ReadAll for a path that a user typed. Its error does not repeat a
// path that looks like a secret or a token, given in place of its file.
func ReadFile(path string, limit int) ([]byte, error) {
	f, err := os.Open(path)
	if cause, ok := errors.AsType[*fs.PathError](err); ok && secretAsPath(path) {
		return nil, fmt.Errorf("%w; %w", cause.Err, errSecretAsPath)
	}
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return ReadAll(path, f, limit)
}

// ReadAll reads r to its end, but gives up just past limit, a whole number of MiB.
func ReadAll(name string, r io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(data) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, limit>>20)
	}
	return data, err
}

// DecodeText decodes a file as editors and shells save one: UTF-8 with or
// without a byte-order mark, or UTF-16 with one, as PowerShell's > writes.
func DecodeText(data []byte) (string, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	switch {
	case strings.Contains(text, "\x00"):
		return "", errors.New("has zero bytes, as UTF-16 with no byte-order mark does; save the file as UTF-8")
	case err != nil || !utf8.ValidString(text):
		return "", errors.New("not UTF-8 text; save the file as UTF-8")
	}
	return text, nil
}

func secretAsPath(path string) bool {
	path = filepath.ToSlash(clean(path))
	if len(path) < minLength || extension.MatchString(path) {
		return false
	}
	slash := strings.Index(path[1:], "/")
	if slash < 0 {
		return true
	}
	// Base64 has slashes too, but does not start with a folder that exists.
	_, err := os.Stat(path[:slash+1])
	return err != nil && LooksEncoded(path)
}

// LooksEncoded reports whether text is like a secret in base64: one long word
// of both letter cases, perhaps padded with "=".
func LooksEncoded(text string) bool {
	return len(text) >= minLength && base64Text.MatchString(text) && text != strings.ToLower(text) && text != strings.ToUpper(text)
}
