package launcher

import (
	"path/filepath"
	"testing"

	"github.com/rankcoord/rankcoord/api"
)

func TestLocalRank(t *testing.T) {
	for _, test := range []struct {
		env  map[string]string
		want int
		bad  bool
	}{
		{env: nil},
		{env: map[string]string{"LOCAL_RANK": "1", "SLURM_LOCALID": "2"}, want: 1},
		{env: map[string]string{"SLURM_LOCALID": "2", "OMPI_COMM_WORLD_LOCAL_RANK": "3"}, want: 3},
		{env: map[string]string{"OMPI_COMM_WORLD_LOCAL_RANK": "3"}, want: 3},
		{env: map[string]string{"LOCAL_RANK": "-1", "SLURM_LOCALID": "2"}, bad: true},
	} {
		got, err := LocalRank(func(name string) string { return test.env[name] })
		if got != test.want || (err != nil) != test.bad {
			t.Errorf("%v: got %d and %v", test.env, got, err)
		}
	}
}

func TestAgentAddress(t *testing.T) {
	socket, err := filepath.Abs("run/agent.sock")
	if err != nil {
		t.Fatal(err)
	}
	for given, want := range map[string]string{
		"run/agent.sock":          socket,
		"unix://" + socket:        socket,
		"localhost":               "http://localhost:7480",
		"[::1]:9":                 "http://[::1]:9",
		"gpu01:9":                 "https://gpu01:9",
		"https://127.0.0.1:9000/": "https://127.0.0.1:9000",
	} {
		client, err := api.NewAgentClient(given)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := AgentAddress(given, client); got != want || err != nil {
			t.Errorf("%s: got %q and %v, want %q", given, got, err, want)
		}
	}
}
