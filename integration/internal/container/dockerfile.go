//go:build linux

package container

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// Image is what the checkout's Dockerfile promises to the files that use it.
type Image struct {
	Programs []string
	UID      int
	// Owned lists the folders that belong to UID.
	Owned []string
}

// ReadDockerfile describes the project's image, with the binaries under test in it.
func ReadDockerfile(t *testing.T) Image {
	t.Helper()
	text := rig.Text(t, rig.Root("Dockerfile"))
	find := func(pattern string) string {
		match := regexp.MustCompile("(?m)" + pattern).FindStringSubmatch(text)
		if match == nil {
			t.Fatalf("the Dockerfile has no line like %s", pattern)
		}
		return match[1]
	}
	user := find(`^USER (\d+)`)
	uid, err := strconv.Atoi(user)
	rig.Must(t, err)
	return Image{
		Programs: []string{rig.Binary("coordd"), rig.Binary("coord-agent"), rig.Binary("coordctl")},
		UID:      uid,
		Owned:    strings.Fields(find(`^RUN install -d -o ` + user + ` -g \d+ (.*)`)),
	}
}
