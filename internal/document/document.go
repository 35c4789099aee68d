// Package document reads the files that people write. It turns YAML, JSON or
// TOML into one tree of scalars that keep their spelling, and leaves it to the
// reader to say what type each should have.
package document

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/trust"
)

// Pos is a place in a file. Line counts from 1, and is 0 if unknown.
type Pos struct {
	File string
	Line int
}

// Errorf returns an error of api.CodeInvalid that starts with the position.
func (p Pos) Errorf(format string, args ...any) error {
	if p.Line > 0 {
		p.File += fmt.Sprint(":", p.Line)
	}
	return api.Errorf(api.CodeInvalid, "%s: %s", p.File, fmt.Sprintf(format, args...))
}

// ReadFile returns the text of a file of up to 1 MiB, as Text does.
func ReadFile(path string) (string, error) {
	data, err := trust.ReadFile(path, api.MaxBodyBytes)
	if err != nil {
		return "", api.Errorf(api.CodeInvalid, "%v", err)
	}
	return Text(path, data)
}

// Text decodes a file's content, and ends its lines with "\n" whatever they ended with.
func Text(name string, data []byte) (string, error) {
	text, err := trust.DecodeText(data)
	if err != nil {
		return "", Pos{File: name}.Errorf("%v", err)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), nil
}

// Parse reads a document, whose top must be a map; an empty one is an empty map.
// The extension of name gives the format, or else the first of "=", "[", ":" and
// "{" does. Valid JSON is always read as JSON, which has escapes that YAML lacks.
func Parse(name, text string) (*Node, error) {
	root, parse := &Node{Pos: Pos{File: name}}, parseYAML
	switch ext, start := strings.ToLower(filepath.Ext(name)), startOf(text); {
	case start != "" && ext == ".json", json.Valid([]byte(text)):
		parse = parseJSON
	case ext == ".yaml" || ext == ".yml":
	case ext == ".toml" || strings.IndexAny(start, "=[") == 0:
		parse = parseTOML
	case strings.HasPrefix(start, `{"`):
		parse = parseJSON
	}
	switch err := parse(root, text); {
	case err != nil && strings.Contains(text, "\u00a0"): // as text from a web page has, unseen
		return nil, fmt.Errorf("%w; line %d has a no-break space", err, lineAt(text, strings.Index(text, "\u00a0")))
	case err != nil:
		return nil, err
	case root.Kind == Scalar || root.Kind == List: // not quoted, since the file may be the secret's
		return nil, root.Errorf("found no keys with values, as in YAML, JSON or TOML")
	}
	root.Kind = Map
	return root, nil
}

// startOf returns the text's first "=", "[", ":" or "{" that is in no comment, and the rest of that line.
func startOf(text string) string {
	for line := range strings.Lines(text) {
		if i := strings.IndexAny(line, "=[:{#"); i >= 0 && line[i] != '#' {
			return line[i:]
		}
	}
	return ""
}

// ParseList reads a YAML document whose top is a list; an empty one is an empty list.
func ParseList(name, text string) (*Node, error) {
	root := &Node{Pos: Pos{File: name}}
	if err := parseYAML(root, text); err != nil {
		return nil, err
	}
	if root.Kind == Scalar || root.Kind == Map { // not quoted, since the file may be the secret's
		return nil, root.Errorf("found no list, as in YAML with a dash before each item")
	}
	root.Kind = List
	return root, nil
}
