//go:build linux

package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// Pod is a pod of one container, which a controller has made and the scheduler has placed.
type Pod struct {
	podObject
	c *Cluster
	// Container is Docker's name for it, and IP its address, once it has been started.
	Container, IP string
}

// AwaitPending returns the pods that a selector picks and that wait to be started, in the order of their nodes, once there are n.
func (c *Cluster) AwaitPending(namespace, selector string, n int) (pods []*Pod) {
	c.t.Helper()
	var list struct{ Items []podObject }
	rig.Eventually(c.t, fmt.Sprintf("%d scheduled pods with %s", n, selector), func() error {
		list.Items = nil
		c.Get(&list, "pods", "--namespace", namespace, "--selector", selector, "--field-selector=status.phase=Pending,spec.nodeName!=")
		if len(list.Items) != n {
			return fmt.Errorf("there are %d", len(list.Items))
		}
		return nil
	})
	for _, object := range list.Items {
		pods = append(pods, &Pod{podObject: object, c: c})
	}
	slices.SortFunc(pods, func(a, b *Pod) int { return strings.Compare(a.Spec.NodeName, b.Spec.NodeName) })
	return pods
}

// Start runs the pod's init containers, and starts its container.
func (p *Pod) Start() {
	c, sandbox := p.c, p.Spec.NodeName
	c.t.Helper()
	if p.Spec.HostNetwork {
		p.IP = c.addressOf(sandbox)
	} else {
		// What the cluster's DNS has for a pod behind a headless Service, from its own namespace and from others.
		var names []string
		if name := p.Spec.Hostname + "." + p.Spec.Subdomain; p.Spec.Subdomain != "" {
			names = []string{name, name + "." + p.Metadata.Namespace + ".svc"}
		}
		sandbox = p.Metadata.Name
		p.IP = c.addSandbox(sandbox, cmp.Or(p.Spec.Hostname, p.Metadata.Name), names...)
	}
	for _, init := range p.Spec.InitContainers {
		c.engine.Run(c.t, p.dockerRun(init, "--network=container:"+sandbox)...)
	}
	p.Container = p.Metadata.Name + "." + p.Spec.Containers[0].Name
	c.engine.Run(c.t, p.dockerRun(p.Spec.Containers[0], "--network=container:"+sandbox, "--detach", "--name", p.Container)...)
	p.report(`{"phase": "Running"}`)
}

func (p *Pod) dockerRun(spec container, flags ...string) []string {
	argv := slices.Concat([]string{"docker", "run"}, flags, p.mounts(spec))
	if user := p.Spec.SecurityContext.RunAsUser; user != nil {
		argv = append(argv, "--user", strconv.Itoa(*user))
	}
	security := spec.SecurityContext
	argv = append(argv, fmt.Sprint("--read-only=", security.ReadOnlyRootFilesystem))
	if allowed := security.AllowPrivilegeEscalation; allowed != nil && !*allowed {
		argv = append(argv, "--security-opt=no-new-privileges")
	}
	for _, capability := range security.Capabilities.Drop {
		argv = append(argv, "--cap-drop", capability)
	}
	command := slices.Concat(spec.Command, spec.Args)
	for name, value := range p.environment(spec) {
		argv = append(argv, "--env", name+"="+value)
		for i := range command {
			command[i] = strings.ReplaceAll(command[i], "$("+name+")", value)
		}
	}
	return slices.Concat(argv, []string{spec.Image}, command)
}

func (p *Pod) environment(spec container) map[string]string {
	env := map[string]string{}
	for _, v := range spec.Env {
		switch from := v.ValueFrom; {
		case from.SecretKeyRef != nil:
			env[v.Name] = string(p.secret(from.SecretKeyRef.Name)[from.SecretKeyRef.Key])
		case from.FieldRef != nil:
			env[v.Name] = p.field(from.FieldRef.FieldPath)
		default:
			env[v.Name] = v.Value
		}
	}
	// Under the GPU Operator a container has the GPUs that it requests, or with NVIDIA's runtime those that it names.
	if gpus := spec.Resources.Limits["nvidia.com/gpu"]; gpus != "" {
		env["COORD_SIMULATE"] = "gpu=" + gpus
	} else if p.Spec.RuntimeClassName == "nvidia" && env["NVIDIA_VISIBLE_DEVICES"] == "all" {
		var node struct {
			Status struct{ Capacity map[string]string }
		}
		p.c.Get(&node, "node", p.Spec.NodeName)
		env["COORD_SIMULATE"] = "gpu=" + node.Status.Capacity["nvidia.com/gpu"]
	}
	return env
}

func (p *Pod) field(path string) string {
	if path == "status.hostIP" {
		return p.c.addressOf(p.Spec.NodeName)
	}
	return map[string]string{"metadata.name": p.Metadata.Name, "spec.nodeName": p.Spec.NodeName}[path]
}

// AwaitReady returns once the pod's probes pass. It asks as a kubelet does, from the node and checking no certificate.
func (p *Pod) AwaitReady() {
	c, spec := p.c, p.Spec.Containers[0]
	c.t.Helper()
	for _, get := range []*httpGet{spec.LivenessProbe.HTTPGet, spec.ReadinessProbe.HTTPGet} {
		if get != nil {
			url := fmt.Sprintf("%s://%s:%d%s", get.Scheme, cmp.Or(get.Host, p.IP), get.Port, get.Path)
			rig.Eventually(c.t, url, func() error {
				_, err := c.engine.Program("docker", "exec", p.Spec.NodeName, "curl", "--fail", "--insecure", "--max-time", "10", url).Output(c.t)
				return err
			})
		}
	}
	p.report(`{"conditions": [{"type": "Ready", "status": "True"}]}`)
}

// Wait returns the exit status of the pod's container, and tells the API server how it ended.
func (p *Pod) Wait() int {
	c := p.c
	c.t.Helper()
	status, err := strconv.Atoi(strings.TrimSpace(c.start("docker", "wait", p.Container).Succeed()))
	rig.Must(c.t, err)
	if status == 0 {
		p.report(`{"phase": "Succeeded"}`)
	} else {
		p.report(`{"phase": "Failed"}`)
	}
	return status
}

// Terminate waits for the pod to be deleted in the API, and then ends it with SIGTERM and its grace period.
func (p *Pod) Terminate() {
	c := p.c
	c.t.Helper()
	rig.Eventually(c.t, p.Metadata.Name+" to be deleted", func() error {
		if c.Get(&p.podObject, "pod", "--namespace", p.Metadata.Namespace, p.Metadata.Name); p.Metadata.DeletionTimestamp == "" {
			return fmt.Errorf("it is %s", p.Status.Phase)
		}
		return nil
	})
	c.engine.Run(c.t, "docker", "stop", "--time", strconv.Itoa(p.Spec.TerminationGracePeriodSeconds), p.Container)
	p.Wait()
	p.kubectl("delete", "pod", p.Metadata.Name, "--force", "--ignore-not-found", "--wait=false")
}

func (p *Pod) report(status string) {
	p.c.t.Helper()
	p.kubectl("patch", "pod", p.Metadata.Name, "--subresource=status", "--patch", `{"status": `+status+`}`)
}

func (p *Pod) kubectl(args ...string) string {
	p.c.t.Helper()
	return p.c.Run("", append([]string{"kubectl", "--namespace", p.Metadata.Namespace}, args...)...)
}
