//go:build linux

package docs

import (
	"regexp"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

var (
	// codeBlock has the language and the text.
	codeBlock  = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	inlineCode = regexp.MustCompile("`[^`\n]+`")
	// relativeLink has the path and the anchor.
	relativeLink = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	headingText  = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor  = regexp.MustCompile(`[^\pL\pN _-]`)
)

// proseOf returns a page without its blocks of code.
func proseOf(t *testing.T, page string) string {
	return codeBlock.ReplaceAllString(rig.Text(t, page), "")
}

func anchorsOf(t *testing.T, page string) (anchors []string) {
	for _, heading := range headingText.FindAllStringSubmatch(proseOf(t, page), -1) {
		anchors = append(anchors, anchorOf(heading[1]))
	}
	return anchors
}

// anchorOf returns the anchor that GitHub gives a heading.
func anchorOf(heading string) string {
	return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
}
