package main

import "github.com/spf13/cobra"

// helpTopics have what `coordctl help TOPIC` says of all the commands.
func helpTopics() []*cobra.Command {
	return []*cobra.Command{
		{Use: "settings", Short: "Settings from flags, variables and files", Long: settingsTopic},
		{Use: "exit-status", Short: "What an exit status means", Long: exitStatusTopic},
		{Use: "json", Short: "What --output json prints", Long: jsonTopic},
	}
}

const settingsTopic = `All three programs take a setting from the first of a flag (--data-dir), a variable
(COORD_DATA_DIR) and a key in the --config file (data_dir). An empty variable counts
as unset, and an unknown key is an error. A flag that can be repeated also answers to
its plural, as in "labels: {pool: a}".

One file serves all of coordctl's commands. The flags that groups, ranks, plan, events,
logs, stacks, export and ui add are read only from the command line.

A duration with no unit is seconds. An address is HOST[:PORT], and a client's may be
a URL. ADDRS is a comma-separated list, whose next entry is tried when one fails.
Files may be UTF-8, or UTF-16 with a byte-order mark.`

const exitStatusTopic = `The status is 0 on success, 1 on failure, and 2 for bad usage or input, in which case
nothing was changed. If a job fails, run and work exit with the status of the worker to
blame, and env with its command's. Death by a signal gives 128 plus its number.`

const jsonTopic = `Results go to stdout, and everything else to stderr. Tables may change, so scripts should
use --output json. Later versions may add fields. Jobs, nodes, assignments and events are
those of the HTTP API. With --follow, each line is one object.

  submit, status  a job
  env             an assignment
  jobs            {jobs}
  nodes           {nodes}
  events          {events}
  ranks           {ranks}: assignments without env; --all adds pid
  logs            {generation, ranks: [{rank, node, text, end}]} or {failures}
  stacks          {generation, stacks: [{ranks, count, note, frames, threads}], missing}
  groups          {world_size, groups: [{comm_name, group_name, global_ranks}]}
  groups --rank   that rank's map
  groups --check  {files, differences}
  plan            {plan, locality, name_order}
  probe           {devices, main_device, secondary_device, backends, cuda_available,
                   directml_available, cpu_logical_cores, cpu_threads_configured}
  restart         {restarted, ended_generation}
  delete          {deleted}
  drain           {drained}
  undrain         {undrained}
  forget          {forgotten}
  secret          {file}, {ca} or {role, token}
  ui              {url}
  version         {version, go, platform}`
