package topology

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rankcoord/rankcoord/internal/document"
	"github.com/rankcoord/rankcoord/internal/trust"
)

// Limits on a node's labels, which travel in its record.
const (
	maxLabels     = 1024
	maxLabelKey   = 317 // the longest in Kubernetes: a 253-byte prefix, "/" and a name of 63
	maxLabelValue = 1024
	maxLabelBytes = 64 << 10
)

// ParseLabels reads labels written K=V. A key may be repeated only with the same value.
func ParseLabels(pairs []string) (map[string]string, error) {
	labels := make(map[string]string, len(pairs))
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, fmt.Errorf("label %.64q is not KEY=VALUE", pair)
		}
		if err := addLabel(labels, strings.TrimSpace(key), strings.TrimSpace(value)); err != nil {
			return nil, err
		}
	}
	if err := CheckLabels(labels); err != nil {
		return nil, err
	}
	return labels, nil
}

// ReadLabels reads a file of labels: a JSON object, or K=V parted by lines, commas
// or spaces. A word that starts with "#" starts a comment, and values may be in quotes.
func ReadLabels(path string) (map[string]string, error) {
	text, err := readText(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the labels file: %w", err)
	}
	return parseLabelsFile(path, text)
}

// readText refuses a file that holds only a secret in base64, whose padding would make a key of it. Keys are shown.
func readText(path string) (string, error) {
	text, err := document.ReadFile(path)
	if word := strings.TrimSpace(text); strings.HasSuffix(word, "=") && trust.LooksEncoded(word) {
		return "", document.Pos{File: path}.Errorf("holds only what looks like a secret; check that it is the right file")
	}
	return text, err
}

func parseLabelsFile(name, text string) (map[string]string, error) {
	parse := parseLines
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		parse = parseObject
	}
	labels, err := parse(name, text)
	if err != nil {
		return nil, err
	}
	if err := CheckLabels(labels); err != nil {
		return nil, document.Pos{File: name}.Errorf("%v", err)
	}
	return labels, nil
}

func parseObject(name, text string) (map[string]string, error) {
	root, err := document.Parse(name, text)
	if err != nil {
		return nil, err
	}
	return root.Pairs()
}

func parseLines(name, text string) (map[string]string, error) {
	labels := make(map[string]string)
	for i, line := range strings.Split(text, "\n") {
		if err := addLine(labels, strings.TrimSpace(line)); err != nil {
			return nil, document.Pos{File: name, Line: i + 1}.Errorf("%v", err)
		}
	}
	return labels, nil
}

// addLine does not quote text that is no label: the file may be the secret's.
func addLine(labels map[string]string, line string) error {
	for line != "" && line[0] != '#' {
		key, rest, ok := strings.Cut(line, "=")
		if key = strings.TrimSpace(key); !ok || strings.ContainsFunc(key, unicode.IsSpace) {
			return errors.New("found text that is not KEY=VALUE; put a value that has spaces in quotes")
		}
		value, rest, err := cutValue(rest)
		if err == nil {
			err = addLabel(labels, key, value)
		}
		if err != nil {
			return err
		}
		line = strings.TrimLeft(rest, separators)
	}
	return nil
}

const separators = ", \t"

var (
	quotedValue = regexp.MustCompile(`^("(\\.|[^"\\])*"|'[^']*')`)
	// valueEnd matches what follows a value that has no quotes.
	valueEnd = regexp.MustCompile(`,*([ \t]|$)|,+[\w./-]+[ \t]*=`)
	// labelInValue matches what may be either a value or the next label.
	labelInValue = regexp.MustCompile(`^[ \t]+[\w./-]+=|^[ \t]*[^\s,"']*;[\w./-]+=`)
)

// cutValue reads the value from the text that follows a label's "=".
func cutValue(text string) (value, rest string, err error) {
	value = strings.TrimLeft(text, " \t")
	switch {
	case value != text && strings.HasPrefix(value, "#"):
		return "", "", nil
	case labelInValue.MatchString(text):
		return "", "", errors.New("cannot tell where the value ends; put it in quotes, or each label on a line of its own")
	case strings.IndexAny(value, `"'`) != 0:
		end := valueEnd.FindStringIndex(value)[0]
		return value[:end], value[end:], nil
	}
	quoted := quotedValue.FindString(value)
	if rest = value[len(quoted):]; rest != "" && strings.IndexAny(rest, separators) != 0 {
		return "", "", errors.New("the value has an unclosed quote, or text after its closing one")
	}
	value, err = unquote(quoted)
	return value, rest, err
}

// unquote takes off double quotes as the downward API writes them, with Go's
// escapes, or single quotes, which have none.
func unquote(value string) (string, error) {
	switch {
	case strings.HasPrefix(value, `"`):
		inner, err := strconv.Unquote(value)
		if err != nil {
			return "", fmt.Errorf("the value %.64q has an unclosed quote or a bad escape", value)
		}
		return inner, nil
	case len(value) >= 2 && value[0] == '\'' && value[len(value)-1] == '\'':
		return value[1 : len(value)-1], nil
	}
	return value, nil
}

func addLabel(labels map[string]string, key, value string) error {
	if old, ok := labels[key]; ok && old != value {
		return fmt.Errorf("label %.64q is repeated, as %.64q and %.64q; keep one", key, old, value)
	}
	labels[key] = value
	return checkLabel(key, value)
}

// CheckLabels refuses labels that no node may have: more than 1,024 or 64 KiB in
// all, a value over 1 KiB, or a key that is empty, long, or has spaces or "=".
func CheckLabels(labels map[string]string) error {
	if len(labels) > maxLabels {
		return fmt.Errorf("%d labels are more than the limit of %d", len(labels), maxLabels)
	}
	size := 0
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if err := checkLabel(key, labels[key]); err != nil {
			return err
		}
		size += len(key) + len(labels[key])
	}
	if size > maxLabelBytes {
		return fmt.Errorf("the labels take %d bytes, more than the limit of %d KiB", size, maxLabelBytes>>10)
	}
	return nil
}

func checkLabel(key, value string) error {
	notInKey := func(r rune) bool { return r == '=' || r == ' ' || !unicode.IsPrint(r) }
	switch {
	case key == "" || !utf8.ValidString(key) || strings.ContainsFunc(key, notInKey):
		return fmt.Errorf(`label key %.64q must be printable text with no space or "="`, key)
	case len(key) > maxLabelKey:
		return fmt.Errorf("label key %.64q is longer than the limit of %d bytes", key, maxLabelKey)
	case len(value) > maxLabelValue:
		return fmt.Errorf("the value of label %q is longer than the limit of %d bytes", key, maxLabelValue)
	case !utf8.ValidString(value):
		return fmt.Errorf("the value of label %q is not UTF-8 text", key)
	}
	return nil
}
