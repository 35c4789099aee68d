//go:build linux

package docs

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// The page's third-level headings quote messages, with … for the parts that vary.
func TestTroubleshootingQuotesTheProduct(t *testing.T) {
	t.Parallel()
	product := productStrings(t)
	headings := regexp.MustCompile(`(?m)^### .*`).FindAllString(rig.Text(t, rig.Root("docs", "troubleshooting.md")), -1)
	if len(headings) == 0 {
		t.Fatal("the page has no messages")
	}
	for _, heading := range headings {
		quotes := inlineCode.FindAllString(heading, -1)
		if len(quotes) == 0 {
			t.Errorf("%s quotes no message", heading)
		}
		for _, quote := range quotes {
			pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.Trim(quote, "`")), "…", `%\S+`)
			if !regexp.MustCompile(pattern).MatchString(product) {
				t.Errorf("no program says %s", quote)
			}
		}
	}
}

// productStrings returns the programs' string literals, and the Python that they embed.
func productStrings(t *testing.T) string {
	var all strings.Builder
	for folder := range strings.FieldsSeq("agent api cmd coordinator groups internal launcher probe") {
		rig.Must(t, filepath.WalkDir(rig.Root(folder), func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.Name() == "testdata":
				return fs.SkipDir
			case strings.HasSuffix(path, ".py"):
				all.WriteString(rig.Text(t, path))
			case strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go"):
				all.WriteString(stringLiterals(rig.Text(t, path)))
			}
			return nil
		}))
	}
	return all.String()
}

func stringLiterals(source string) string {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), []byte(source), nil, 0)
	var literals strings.Builder
	for _, kind, text := s.Scan(); kind != token.EOF; _, kind, text = s.Scan() {
		if literal, err := strconv.Unquote(text); kind == token.STRING && err == nil {
			literals.WriteString(literal + "\n")
		}
	}
	return literals.String()
}
