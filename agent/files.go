package agent

import (
	"bytes"
	"os"
	"path/filepath"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/workerapi"
	"github.com/rankcoord/rankcoord/internal/workerenv"
)

// writeRankTable replaces the job's files with its generation's rank table,
// which workers of any user can read. No worker knows the path until it is whole.
func writeRankTable(host *workerapi.Host, plan api.Plan) error {
	var table bytes.Buffer
	if err := workerenv.RankTable(&table, plan); err != nil {
		return err
	}
	removeFiles(host)
	path := host.RankTablePath()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, table.Bytes(), 0o644)
}

func removeFiles(host *workerapi.Host) {
	if host.Terms.Framework == api.MindSpore {
		_ = os.RemoveAll(filepath.Dir(host.RankTablePath())) // a file left behind harms nothing
	}
}
