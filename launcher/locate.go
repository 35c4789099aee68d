package launcher

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/address"
)

// LocalRank returns the local rank that whatever started this process gave it, or else 0.
func LocalRank(getenv func(string) string) (int, error) {
	// Under mpirun in a Slurm allocation, every worker inherits the SLURM_LOCALID of its node's daemon.
	for _, name := range []string{"LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID"} {
		text := strings.TrimSpace(getenv(name))
		if text == "" {
			continue
		}
		rank, err := strconv.Atoi(text)
		if err != nil || rank < 0 {
			return 0, fmt.Errorf("%s is %q, which is no local rank: unset it, or give --local-rank", name, text)
		}
		return rank, nil
	}
	return 0, nil
}

// AgentAddress spells out the address from which client was made, for the
// worker's COORD_AGENT. The agent's own idea of it may not hold in a container.
func AgentAddress(given string, client *api.Client) (string, error) {
	if path, ok := address.SocketPath(given); ok {
		return filepath.Abs(path)
	}
	return client.Servers()[0].String(), nil
}
