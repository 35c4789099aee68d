package cmdline

import (
	"slices"
	"strings"
)

// dropIgnored unsets what torchrun would not look at on this line, since lines
// that work there may have anything in those places.
func (f *Flags) dropIgnored(l *Launch, in Input) {
	if f.eventLogHandler != "null" {
		l.warnf("--event-log-handler %q is ignored: it names Python code inside torchrun; `coordctl events` lists a job's events", f.eventLogHandler)
	}
	if f.logsSpecs != "default" {
		l.warnf("--logs-specs %q is ignored: it names Python code inside torchrun; --log-dir, --redirects and --tee still hold", f.logsSpecs)
	}
	if variable := "TORCHELASTIC_HEALTH_CHECK_PORT"; in.Getenv(variable) != "" {
		l.warnf("%s is ignored: it starts a server inside torchrun; --hang-timeout ends a generation that has stalled", variable)
	}
	if fewest, _ := l.Job.Size(); fewest == 1 && (f.standalone || strings.HasSuffix(strings.TrimSpace(f.endpoint), ":0")) {
		_ = setSize(&l.Job, "1") // nobody else could join
	}
	if l.numbered = f.given("node-rank"); l.numbered {
		f.weighNodeRank(l, in)
	}
	f.conf, f.signals = f.heededConf(l), f.heededSignals(l)
}

// heededSignals returns --signals-to-handle without the names that torchrun only warns of.
func (f *Flags) heededSignals(l *Launch) string {
	return strings.Join(slices.DeleteFunc(strings.Split(f.signals, ","), func(name string) bool {
		_, err := parseSignals(name)
		if err != nil {
			l.warnf("%v; it is ignored", err)
		}
		return err != nil
	}), ",")
}

// weighNodeRank leaves --node-rank set only where torchrun obeys it: with the static backend.
func (f *Flags) weighNodeRank(l *Launch, in Input) {
	fewest, most := l.Job.Size()
	meetsNobody := most == 1 && f.endpoint == "" && !f.given("master-port")
	static := f.backend == "static" && !f.standalone && !meetsNobody
	switch {
	case static && fewest == most:
		return
	case static && in.Coordinator == "":
		l.warnf("the job has exactly %d nodes, as with torchrun's static backend; for an elastic job give --rdzv-backend c10d", most)
		l.Job.Nodes, l.Job.MinNodes, l.Job.MaxNodes = most, 0, 0
		return
	case fewest == most && most > 1:
		l.Settings.PreferredRank = new(f.nodeRank)
	case f.nodeRank == 0 || !in.Typed["node-rank"]: // what scripts and operators set for every job
	case most == 1:
		l.warnf("--node-rank %d is ignored, since the job has one node; give --nnodes if it has more", f.nodeRank)
	default:
		l.warnf("--node-rank %d is ignored, since a resize renumbers the nodes", f.nodeRank)
	}
	f.set.Lookup("node-rank").Changed = false
}

// heededConf returns --rdzv-conf without the entries that change nothing under torchrun.
func (f *Flags) heededConf(l *Launch) string {
	known := strings.Fields(`is_host join_timeout timeout last_call_timeout read_timeout close_timeout
		heartbeat_timeout keep_alive_interval keep_alive_max_attempt store_type`)
	ignored := func(entry string) bool {
		key, value, _ := strings.Cut(entry, "=")
		switch key = strings.TrimSpace(key); {
		case key == "":
			return false
		case !slices.Contains(known, key):
			l.warnf("--rdzv-conf %q is ignored; the keys are %s", entry, strings.Join(known, ", "))
			return true
		case key == "timeout" && f.backend == "c10d":
			// A longer wait harms nobody, and is what was meant.
			timeout, err := parseSeconds(value)
			if err != nil || timeout < defaultJoinTimeout {
				l.warnf("--rdzv-conf %q is ignored with c10d, whose key is join_timeout", entry)
				return true
			}
			return strings.Contains(f.conf, "join_timeout")
		case key == "store_type" && f.backend == "c10d" && strings.EqualFold(strings.TrimSpace(value), "file"):
			// The endpoint is then a file's name, of which one node has no need.
			_, most := l.Job.Size()
			f.standalone = f.standalone || most == 1
			return f.standalone
		default:
			return key == "store_type" && f.backend == "static"
		}
	}
	return strings.Join(slices.DeleteFunc(strings.Split(f.conf, ","), ignored), ",")
}
