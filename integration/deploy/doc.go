// Package deploy tests the ways to install and deploy rankcoord, and the files shipped for them.
//
// The tests have no image registry, kubelet, running systemd or GPU. A Debian 12
// that already has the packages and Go's modules stands in for the Dockerfile's
// base images, and etcd 3.4 for Compose's 3.5. Docker runs the containers of the
// pods that a real Kubernetes control plane has scheduled. So these stay untested:
// BuildKit, the cluster's DNS, real volumes, the units' hardening, other platforms'
// archives, and changing the secret beside an existing etcd.
package deploy
