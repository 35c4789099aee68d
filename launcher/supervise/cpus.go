package supervise

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/rankcoord/rankcoord/internal/hostlist"
)

// readMachine describes the machine from root, a Linux file system with proc and sys in it.
func readMachine(root fs.FS) (machine, error) {
	status, err := fs.ReadFile(root, "proc/self/status")
	if err != nil {
		return nil, fmt.Errorf("--numa-binding needs Linux's /proc and /sys: %w", err)
	}
	_, rest, _ := strings.Cut(string(status), "Cpus_allowed_list:")
	allowed, _, _ := strings.Cut(rest, "\n")

	var m machine
	for _, id := range parseList(allowed) {
		dir := "sys/devices/system/cpu/cpu" + strconv.Itoa(id)
		core, online := firstNumber(root, dir+"/topology/thread_siblings_list")
		if !online {
			continue
		}
		cpu := logicalCPU{ID: id, Core: core}
		cpu.Socket, _ = firstNumber(root, dir+"/topology/physical_package_id")
		// A kernel built without NUMA has no such link, and one node.
		if links, _ := fs.Glob(root, dir+"/node[0-9]*"); len(links) > 0 {
			cpu.Node, _ = strconv.Atoi(strings.TrimPrefix(path.Base(links[0]), "node"))
		}
		caches, _ := fs.Glob(root, dir+"/cache/index[0-9]*")
		highest := 0
		for _, cache := range caches {
			if level, _ := firstNumber(root, cache+"/level"); level > highest {
				highest = level
				cpu.Cache, _ = firstNumber(root, cache+"/shared_cpu_list")
			}
		}
		m = append(m, cpu)
	}
	if len(m) == 0 {
		return nil, errors.New("--numa-binding: /sys/devices/system/cpu describes none of this process's CPUs; mount /sys or drop the flag")
	}
	return m, nil
}

// firstNumber reads a file that holds a number, or a list that starts with one.
func firstNumber(root fs.FS, name string) (int, bool) {
	text, _ := fs.ReadFile(root, name)
	if list := parseList(string(text)); len(list) > 0 {
		return list[0], true
	}
	return 0, false
}

// parseList expands the kernel's "0-3,8". It returns nil for any other text.
func parseList(text string) []int {
	const maxCPUs = 1 << 16
	ids, _ := hostlist.ParseRanges(strings.TrimSpace(text), maxCPUs)
	return ids
}
