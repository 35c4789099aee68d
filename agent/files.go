package agent

import (
	"bytes"
	"os"
	"path/filepath"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/workerenv"
)

// writeRankTable replaces the job's files with its generation's rank table,
// which workers of any user can read. No worker knows the path until it is whole.
func writeRankTable(part *workerenv.Part, plan api.Plan) error {
	var table bytes.Buffer
	if err := workerenv.RankTable(&table, plan); err != nil {
		return err
	}
	removeFiles(part)
	path := part.RankTablePath()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, table.Bytes(), 0o644)
}

func removeFiles(part *workerenv.Part) {
	if part.Terms.Framework == api.MindSpore {
		_ = os.RemoveAll(filepath.Dir(part.RankTablePath())) // a file left behind harms nothing
	}
}
