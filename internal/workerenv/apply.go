package workerenv

import (
	"maps"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/trust"
	"github.com/rankcoord/rankcoord/probe/device"
)

// credentials never reach a worker.
var credentials = []string{"COORD_SECRET", "COORD_SECRET_FILE", "COORD_ETCD_PASSWORD"}

// identities are the variables that say who a worker is, beside the masks.
var identities = strings.Fields(`
	RANK RANK_ID WORLD_SIZE LOCAL_RANK LOCAL_WORLD_SIZE NODE_RANK MASTER_ADDR MASTER_PORT
	COORD_JOB COORD_JOB_UID COORD_GENERATION COORD_AGENT COORD_LOCAL_RANK CUDA_DEVICE_ORDER
	GROUP_RANK GROUP_WORLD_SIZE ROLE_NAME ROLE_RANK ROLE_WORLD_SIZE CROSS_RANK CROSS_SIZE LOCAL_SIZE
	TORCHELASTIC_RUN_ID TORCHELASTIC_RESTART_COUNT TORCHELASTIC_MAX_RESTARTS TORCHELASTIC_USE_AGENT_STORE
	PADDLE_TRAINER_ID PADDLE_TRAINERS_NUM PADDLE_RANK_IN_NODE PADDLE_NNODES PADDLE_MASTER
	PADDLE_GLOBAL_RANK PADDLE_GLOBAL_SIZE PADDLE_LOCAL_RANK PADDLE_LOCAL_SIZE
	PADDLE_CURRENT_ENDPOINT PADDLE_TRAINER_ENDPOINTS
	FLAGS_selected_gpus FLAGS_selected_npus FLAGS_selected_xpus FLAGS_selected_mlus
	RANK_SIZE DEVICE_ID RANK_TABLE_FILE
	JAX_COORDINATOR_ADDRESS JAX_PROCESS_ID JAX_NUM_PROCESSES JAX_LOCAL_DEVICE_IDS`)

// Reserved reports whether a job's env may not set a variable, because it is
// part of a worker's identity, a device mask or a credential.
func Reserved(name string) bool {
	for _, vendor := range device.Vendors() {
		if slices.Contains(device.MaskVariables(vendor), name) {
			return true
		}
	}
	return slices.Contains(identities, name) || slices.Contains(credentials, name)
}

// Apply returns the environment of a worker that inherits base, a list of NAME=VALUE.
// It inherits no credential but a worker's or a reader's token.
func Apply(base []string, a api.Assignment) []string {
	env := variables{}
	maps.Copy(env, a.EnvDefaults)
	for _, entry := range base {
		if name, value, ok := strings.Cut(entry, "="); ok && name != "" {
			env[name] = value
		}
	}
	for _, name := range slices.Concat(credentials, staleMasks(a)) {
		delete(env, name)
	}
	if role := trust.ClaimedRole(env["COORD_TOKEN"]); role != trust.Worker && role != trust.Reader {
		delete(env, "COORD_TOKEN")
	}
	maps.Copy(env, a.Env)

	list := make([]string, 0, len(env))
	for _, name := range slices.Sorted(maps.Keys(env)) {
		list = append(list, name+"="+env[name])
	}
	return list
}

// Set returns a copy of env, a list of NAME=VALUE, in which name has that value and no other.
func Set(env []string, name, value string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	return append(env, name+"="+value)
}

// Script is Apply as lines for a POSIX shell to evaluate.
func Script(a api.Assignment) string {
	var script strings.Builder
	for _, name := range staleMasks(a) {
		script.WriteString("unset " + name + "\n")
	}
	for _, name := range slices.Sorted(maps.Keys(a.Env)) {
		script.WriteString("export " + name + "=" + Quote(a.Env[name]) + "\n")
	}
	for _, name := range slices.Sorted(maps.Keys(a.EnvDefaults)) {
		script.WriteString("export " + name + "=\"${" + name + "-" + escapeDefault(a.EnvDefaults[name]) + "}\"\n")
	}
	return script.String()
}

// staleMasks lists the mask layers that would, if inherited, be applied on top of the assignment's.
func staleMasks(a api.Assignment) []string {
	return slices.DeleteFunc(slices.Clone(device.MaskVariables(a.Device.Vendor)), func(name string) bool {
		_, set := a.Env[name]
		return set || len(a.VisibleDevices) == 0
	})
}

// Quote makes one word of a value, for a POSIX shell.
func Quote(value string) string { return "'" + strings.ReplaceAll(value, "'", `'\''`) + "'" }

// escapeDefault makes a value safe as the word in "${NAME-word}". Shells differ
// on quotes there, so anything unusual goes through printf.
func escapeDefault(value string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.,:/+-"
	if strings.Trim(value, plain) == "" {
		return value
	}
	return "$(printf %s " + Quote(value) + ")"
}
