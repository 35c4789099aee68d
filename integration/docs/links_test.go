//go:build linux

package docs

import (
	"regexp"
	"strings"
)

var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

// anchorOf returns the anchor that GitHub gives a heading.
func anchorOf(heading string) string {
	return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
}
