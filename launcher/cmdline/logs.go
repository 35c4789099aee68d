package cmdline

import (
	"fmt"
	"strings"

	"github.com/rankcoord/rankcoord/launcher/supervise"
)

func (f *WorkerFlags) logs(getenv func(string) string) (logs supervise.Logs, err error) {
	logs = supervise.Logs{
		Dir:    f.logDir,
		Prefix: getenv("TORCHELASTIC_LOG_LINE_PREFIX_TEMPLATE"),
		Duplicate: map[supervise.Streams][]string{
			supervise.Stdout: splitFilters(f.duplicateStdout),
			supervise.Stderr: splitFilters(f.duplicateStderr),
		},
	}
	if logs.Redirects, err = parseSelection("--redirects", f.redirects); err != nil {
		return logs, err
	}
	if logs.Tee, err = parseSelection("--tee", f.tee); err != nil {
		return logs, err
	}
	if f.ranksFilter == "" {
		return logs, nil
	}
	for text := range strings.SplitSeq(f.ranksFilter, ",") {
		rank, err := parseInt(text)
		if err != nil {
			return logs, fmt.Errorf("--local-ranks-filter %q is not a list of local ranks such as 0,1", f.ranksFilter)
		}
		logs.Shown = append(logs.Shown, rank)
	}
	return logs, nil
}

// parseSelection reads "3", for every worker, or "0:1,2:3", by local rank.
func parseSelection(flag, text string) (supervise.Selection, error) {
	streams := func(text string) (supervise.Streams, bool) {
		n, err := parseInt(text)
		return supervise.Streams(n), err == nil && n >= 0 && n <= 3
	}
	if all, ok := streams(text); ok {
		return supervise.Selection{All: all}, nil
	}
	byRank := map[int]supervise.Streams{}
	for entry := range strings.SplitSeq(text, ",") {
		left, right, _ := strings.Cut(entry, ":")
		rank, err := parseInt(left)
		chosen, ok := streams(right)
		if err != nil || rank < 0 || !ok {
			return supervise.Selection{}, fmt.Errorf("%s %q is not 0 (none), 1 (stdout), 2 (stderr), 3 (both), or those by local rank as in 0:1,1:3", flag, text)
		}
		byRank[rank] = chosen
	}
	return supervise.Selection{ByRank: byRank}, nil
}

// splitFilters splits at commas. Two together stand for a comma in the text.
func splitFilters(text string) []string {
	if text == "" {
		return nil
	}
	const comma = "\x00" // no argument or variable can hold it
	filters := strings.Split(strings.ReplaceAll(text, ",,", comma), ",")
	for i := range filters {
		filters[i] = strings.ReplaceAll(filters[i], comma, ",")
	}
	return filters
}
