//go:build linux

package kube

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// mounts fills a container's volumes, and returns their flags for `docker run`.
func (p *Pod) mounts(spec container) (flags []string) {
	for _, mount := range spec.VolumeMounts {
		v := p.Spec.Volumes[slices.IndexFunc(p.Spec.Volumes, func(v volume) bool { return v.Name == mount.Name })]
		if v.EmptyDir.Medium == "Memory" {
			flags = append(flags, "--tmpfs", mount.MountPath)
			continue
		}
		dir, mode := filepath.Join(p.c.dir, p.Metadata.Name, v.Name), os.FileMode(0o777)
		if v.HostPath != nil {
			dir, mode = filepath.Join(p.c.dir, p.Spec.NodeName, v.HostPath.Path), 0o755
		}
		rig.Must(p.c.t, os.MkdirAll(dir, mode))
		rig.Must(p.c.t, os.Chmod(dir, mode))
		p.fill(dir, v)
		binding := dir + ":" + mount.MountPath
		if mount.ReadOnly {
			binding += ":ro"
		}
		flags = append(flags, "--volume", binding)
	}
	return flags
}

func (p *Pod) fill(dir string, v volume) {
	write := func(name string, content []byte) {
		rig.Must(p.c.t, os.WriteFile(filepath.Join(dir, name), content, 0o644))
	}
	switch {
	case v.Secret != nil:
		for name, content := range p.secret(v.Secret.SecretName) {
			write(name, content)
		}
	case v.ConfigMap != nil:
		var configMap struct{ Data map[string]string }
		p.c.Get(&configMap, "configmap", "--namespace", p.Metadata.Namespace, v.ConfigMap.Name)
		for name, content := range configMap.Data {
			write(name, []byte(content))
		}
	case v.ServiceAccountToken != nil:
		write(v.ServiceAccountToken.Path, []byte(p.kubectl("create", "token", p.Spec.ServiceAccountName)))
	}
	for _, source := range v.Projected.Sources {
		p.fill(dir, source)
	}
}

func (p *Pod) secret(name string) map[string][]byte {
	var secret struct{ Data map[string][]byte }
	p.c.Get(&secret, "secret", "--namespace", p.Metadata.Namespace, name)
	return secret.Data
}
