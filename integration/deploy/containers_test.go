//go:build linux && system

package deploy

import (
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/docker"
)

// The subtests share an engine, so that the image is built once.
func TestSystemContainers(t *testing.T) {
	engine := docker.Start(t)
	engine.ImportBaseImages(t)
	engine.Run(t, "docker", "build", "--tag", "rankcoord:local", ".")

	t.Run("Compose", func(t *testing.T) { testCompose(t, engine) })
	t.Run("Kubernetes", func(t *testing.T) { testKubernetes(t, engine) })
}
