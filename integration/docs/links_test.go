//go:build linux

package docs

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

func TestLinksResolve(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob(rig.Root("docs", "*.md"))
	rig.Must(t, err)
	readme := rig.Text(t, rig.Root("README.md"))
	for _, page := range pages {
		if name := "docs/" + filepath.Base(page); !strings.Contains(readme, "]("+name+")") {
			t.Errorf("README.md does not list %s", name)
		}
	}
	for _, page := range append(pages, rig.Root("README.md"), rig.Root("CHANGELOG.md")) {
		for _, link := range relativeLink.FindAllStringSubmatch(inlineCode.ReplaceAllString(proseOf(t, page), ""), -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", filepath.Base(page), link[1])
			} else if anchor != "" && !slices.Contains(anchorsOf(t, target), anchor) {
				t.Errorf("%s links to #%s, which is no heading of %s", filepath.Base(page), anchor, filepath.Base(target))
			}
		}
	}
}
