package workerenv

import (
	"cmp"
	"maps"
	"math"
	"net"
	"strconv"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

type variables = map[string]string

// worker is an assignment that is being given its environment.
type worker struct {
	*Part
	a *api.Assignment
}

// environment returns the variables that say who the worker is, with the
// job's own, and the tuning defaults that yield to a user's values.
func (w worker) environment(mask variables) (env, defaults variables) {
	a := w.a
	env = variables{
		"RANK":             itoa(a.Rank),
		"RANK_ID":          itoa(a.Rank),
		"WORLD_SIZE":       itoa(a.WorldSize),
		"LOCAL_RANK":       itoa(a.LocalRank),
		"LOCAL_WORLD_SIZE": itoa(a.LocalWorldSize),
		"NODE_RANK":        itoa(a.NodeRank),
		"MASTER_ADDR":      a.MasterAddr,
		"MASTER_PORT":      itoa(a.MasterPort),
		"COORD_JOB":        a.Job,
		"COORD_JOB_UID":    a.UID,
		"COORD_GENERATION": strconv.FormatInt(a.Generation, 10),
		"COORD_AGENT":      w.Offer.AgentURL,
	}
	maps.Copy(env, mask)
	if w.Offer.Launcher.Settings().VirtualLocalRank {
		env["LOCAL_RANK"], env["COORD_LOCAL_RANK"] = "0", itoa(a.LocalRank)
	}
	defaults = variables{"OMP_NUM_THREADS": itoa(a.Threads)}
	if w.Offer.Interface != "" {
		// Gloo ignores MASTER_ADDR, and left alone may advertise loopback.
		defaults["GLOO_SOCKET_IFNAME"] = w.Offer.Interface
	}

	switch w.Terms.Framework {
	case api.Paddle:
		w.paddle(env, defaults)
	case api.MindSpore:
		w.mindSpore(env)
	case api.JAX:
		w.jax(env)
	default:
		w.torch(env, defaults)
	}

	for name, value := range w.Terms.Env {
		env[name] = value
		delete(defaults, name)
	}
	return env, defaults
}

// torch sets what torchrun does, and what Lightning and DeepSpeed add to it.
func (w worker) torch(env, defaults variables) {
	a := w.a
	maxRestarts := math.MaxInt32
	if w.Terms.MaxRestarts != nil {
		maxRestarts = *w.Terms.MaxRestarts
	}
	roleFirst, roleRanks := w.Seat.First, a.WorldSize
	if w.Seat.RoleRanks > 0 {
		roleFirst, roleRanks = w.Seat.RoleFirst, w.Seat.RoleRanks
	}
	maps.Copy(env, variables{
		"GROUP_RANK":                 itoa(a.NodeRank),
		"GROUP_WORLD_SIZE":           itoa(a.Nodes),
		"ROLE_NAME":                  cmp.Or(w.Offer.Launcher.Settings().Role, w.Terms.Role, model.DefaultRole),
		"ROLE_RANK":                  itoa(roleFirst + a.LocalRank),
		"ROLE_WORLD_SIZE":            itoa(roleRanks),
		"TORCHELASTIC_RUN_ID":        a.Job,
		"TORCHELASTIC_RESTART_COUNT": itoa(w.Restarts),
		"TORCHELASTIC_MAX_RESTARTS":  itoa(maxRestarts),
		// With True nobody would start the store, and every rank would hang.
		"TORCHELASTIC_USE_AGENT_STORE": "False",
		"CROSS_RANK":                   itoa(a.NodeRank),
		"CROSS_SIZE":                   itoa(a.Nodes),
		"LOCAL_SIZE":                   itoa(a.LocalWorldSize),
	})
	defaults["TORCH_NCCL_ASYNC_ERROR_HANDLING"] = "1"
	if a.Device.Vendor == device.NVIDIA {
		defaults["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"
	}
}

func (w worker) mindSpore(env variables) {
	env["RANK_SIZE"] = itoa(w.a.WorldSize)
	env["DEVICE_ID"] = itoa(w.a.Device.Ordinal)
	env["RANK_TABLE_FILE"] = w.RankTablePath()
}

func (w worker) jax(env variables) {
	env["JAX_COORDINATOR_ADDRESS"] = w.master()
	env["JAX_PROCESS_ID"] = itoa(w.a.Rank)
	env["JAX_NUM_PROCESSES"] = itoa(w.a.WorldSize)
	if w.a.Device.Kind != device.CPU {
		env["JAX_LOCAL_DEVICE_IDS"] = ordinalsOf(*w.a)
	}
}

func (w worker) master() string { return net.JoinHostPort(w.MasterAddr, itoa(w.MasterPort)) }

func itoa(n int) string { return strconv.Itoa(n) }
