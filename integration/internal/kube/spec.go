//go:build linux

package kube

// podObject has the fields of a pod that running it takes.
type podObject struct {
	Metadata struct{ Name, Namespace, DeletionTimestamp string }
	Spec     struct {
		NodeName, Hostname, Subdomain        string
		ServiceAccountName, RuntimeClassName string
		HostNetwork                          bool
		TerminationGracePeriodSeconds        int
		SecurityContext                      struct{ RunAsUser *int }
		InitContainers, Containers           []container
		Volumes                              []volume
	}
	Status struct{ Phase string }
}

type container struct {
	Name, Image   string
	Command, Args []string
	Env           []struct {
		Name, Value string
		ValueFrom   struct {
			FieldRef     *struct{ FieldPath string }
			SecretKeyRef *struct{ Name, Key string }
		}
	}
	Resources    struct{ Limits map[string]string }
	VolumeMounts []struct {
		Name, MountPath string
		ReadOnly        bool
	}
	SecurityContext struct {
		AllowPrivilegeEscalation *bool
		ReadOnlyRootFilesystem   bool
		Capabilities             struct{ Drop []string }
	}
	LivenessProbe, ReadinessProbe struct{ HTTPGet *httpGet }
}

type httpGet struct {
	Scheme, Host, Path string
	Port               int
}

// volume is also one source of a projected volume.
type volume struct {
	Name                string
	EmptyDir            struct{ Medium string }
	HostPath            *struct{ Path string }
	Secret              *struct{ SecretName string }
	ConfigMap           *struct{ Name string }
	ServiceAccountToken *struct{ Path string }
	Projected           struct{ Sources []volume }
}
