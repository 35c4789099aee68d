package nvidia

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

// untold matches the ways in which nvidia-smi gives no answer.
var untold = regexp.MustCompile(`(?i)^$|^\[|N/A|not.supported|permission`)

func (g *smiGPU) setHealth(row map[string]string) {
	for _, field := range slices.Concat(smiFields, smiOptionalFields) {
		switch row[field] {
		case "[GPU is lost]":
			g.Lose(gpuLost)
		case "[GPU requires reset]":
			g.Lose(gpuNeedsReset)
		}
	}
	isError := func(field string) bool { return row[field] == "[Unknown Error]" || row[field] == "ERR!" }
	if (isError("memory.used") || isError("utilization.gpu")) && g.MemoryUsedMiB == nil && g.LoadPercent == nil {
		g.Suspend(gpuAnswersErrors)
	}
	yes := func(field string) bool { return row[field] == "Yes" || row[field] == "1" }
	if yes("remapped_rows.failure") {
		g.Fail(driver.RemapFailed)
	} else if yes("remapped_rows.pending") {
		g.Warn(remapPending)
	}
	uncorrected, _ := driver.Number(row["ecc.errors.uncorrected.volatile.total"])
	g.BadECC = uncorrected > 0

	switch action := strings.ToLower(row["gpu_recovery_action"]); {
	case untold.MatchString(action):
	case strings.Contains(action, "reboot"):
		g.reboot = true
	case strings.Contains(action, "reset"):
		g.Suspend(gpuNeedsReset)
	case strings.Contains(action, "drain"), strings.Contains(action, "recover"):
		g.Suspend(gpuNeedsDrain)
	}
	g.setFabricHealth(row)
	if row["compute_mode"] == "Prohibited" {
		g.Suspend(computeBarred)
	}

	// Newer drivers print the column under a new name.
	if cmp.Or(row["clocks_event_reasons.hw_slowdown"], row["clocks_throttle_reasons.hw_slowdown"]) == "Active" {
		g.Warn(slowedDown)
	}
	current, _ := driver.Number(row["pcie.link.width.current"])
	most, _ := driver.Number(row["pcie.link.width.max"])
	judgeLinkWidth(&g.Reading, current, most)
}

func (g *smiGPU) setFabricHealth(row map[string]string) {
	state, status, summary := strings.ToLower(row["fabric.state"]), strings.ToLower(row["fabric.status"]), strings.ToLower(row["fabric.health.summary"])
	switch {
	case state == "not started" || state == "in progress":
		g.Suspend(fabricNotStarted)
	case state != "completed":
	case summary == "unhealthy", !untold.MatchString(status) && !strings.Contains(status, "success"):
		g.Suspend(fabricUnhealthy)
	case strings.HasPrefix(summary, "limited"):
		g.Warn(fabricDegraded)
	}
}

// addProcesses takes in the output of --query-compute-apps. whole is whether the tool vouched for it.
func addProcesses(h *driver.Host, gpus []smiGPU, text string, whole bool) {
	rows, err := parseSMICSV(text)
	whole = whole && err == nil && strings.Contains(text, " pid")
	for _, row := range rows {
		pid, ok := driver.Number(row["pid"])
		i := slices.IndexFunc(gpus, func(g smiGPU) bool { return g.UUID == row["gpu_uuid"] })
		if !ok || i < 0 {
			whole = false
			continue
		}
		gpus[i].PIDs = append(gpus[i].PIDs, pid)
		if gpus[i].exclusive && !isMPSServer(h, pid, row["process_name"]) {
			gpus[i].Occupy(driver.HeldExclusive)
		}
	}
	for i := range gpus {
		gpus[i].Idle = whole && len(gpus[i].PIDs) == 0
	}
}
