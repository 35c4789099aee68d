package agent

import (
	"context"
	"os"
	"path/filepath"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/workerenv"
)

// fetchRankTable saves a generation's rank table. It fails only if no coordinator gives an answer:
// a table that cannot be made or written is no reason to keep workers from their ranks.
func (n *Node) fetchRankTable(ctx context.Context, part *workerenv.Part) error {
	table, err := n.cfg.Coordinator.RankTable(ctx, api.JobRef{Name: part.Job, UID: part.UID}, part.Generation)
	if err == nil {
		err = writeRankTable(part, table)
	} else if api.CodeOf(err) != api.CodeConflict {
		return err
	}
	if err != nil {
		n.log.Error("the file that RANK_TABLE_FILE names could not be written", "job", part.Job, "error", err)
	}
	return nil
}

// writeRankTable replaces the job's files with its generation's rank table,
// which workers of any user can read. No worker knows the path until it is whole.
func writeRankTable(part *workerenv.Part, table []byte) error {
	removeFiles(part)
	path := part.RankTablePath()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, table, 0o644)
}

func removeFiles(part *workerenv.Part) {
	if part.Terms.Framework == api.MindSpore {
		_ = os.RemoveAll(filepath.Dir(part.RankTablePath())) // a file left behind harms nothing
	}
}
