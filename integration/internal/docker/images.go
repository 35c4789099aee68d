//go:build linux

package docker

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// ImportBaseImages gives the engine a stand-in for each image that the Dockerfile
// and docker-compose.yml would pull, under its name. All are one Debian file system,
// in which Go's has this machine's compilers and caches, and etcd's has its etcd.
func (e *Engine) ImportBaseImages(t *testing.T) {
	t.Helper()
	archive := os.Getenv("COORD_TEST_DEBIAN")
	if archive == "" {
		t.Fatal("COORD_TEST_DEBIAN names no Debian file system; `make test-system` makes one and sets it")
	}
	debian := imageIn(t, "Dockerfile", "debian")
	e.Run(t, "docker", "import", archive, debian)

	// The caches are of use only with the paths and flags with which they were filled.
	var goEnv struct{ GOROOT, GOMODCACHE, GOCACHE, GOFLAGS string }
	rig.Must(t, json.Unmarshal([]byte(rig.Tool(t, rig.Root(), "go", "env", "-json")), &goEnv))
	e.derive(t, debian, imageIn(t, "Dockerfile", "golang"), fmt.Sprintf(
		"HOST_FOLDERS=/usr:ro,%[1]s:ro,%[2]s:ro,%[3]s:rw PATH=%[1]s/bin:/usr/bin GOMODCACHE=%[2]s GOCACHE=%[3]s GOFLAGS=%[4]q GOPROXY=off",
		goEnv.GOROOT, goEnv.GOMODCACHE, goEnv.GOCACHE, goEnv.GOFLAGS))

	etcdctl, err := exec.LookPath("etcdctl") // for the health check, and beside it is an etcd
	rig.Must(t, err)
	e.derive(t, debian, imageIn(t, "docker-compose.yml", "quay.io/coreos/etcd"), fmt.Sprintf("HOST_FOLDERS=%s:ro PATH=%[1]s", filepath.Dir(etcdctl)))
}

// derive makes an image that is another with more variables.
func (e *Engine) derive(t *testing.T, base, name, variables string) {
	t.Helper()
	build := e.Program("docker", "build", "--tag", name, "-")
	build.Stdin = strings.NewReader("FROM " + base + "\nENV " + variables + "\n")
	_, err := build.Output(t)
	rig.Must(t, err)
}

// imageIn returns a repository's name with the tag that a file of the checkout asks for.
func imageIn(t *testing.T, file, repository string) string {
	t.Helper()
	image := regexp.MustCompile(regexp.QuoteMeta(repository) + `:\S+`).FindString(rig.Text(t, rig.Root(file)))
	if image == "" {
		t.Fatalf("%s names no image of %s", file, repository)
	}
	return image
}
