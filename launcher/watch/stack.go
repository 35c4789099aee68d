package watch

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// stack is a thread's Python frames, the innermost first.
type stack []frame

type frame struct{ file, line, function string }

const (
	framePrefix = `  File "`
	c10d        = "/torch/distributed/distributed_c10d.py"
	importlib   = "<frozen importlib"
)

func isStackLine(line string) bool {
	return strings.HasPrefix(line, "  ") || strings.HasPrefix(line, "Thread 0x") || strings.HasPrefix(line, "Current thread 0x")
}

// parseStacks reads faulthandler's format, and passes over other lines. It leaves out the hook's own thread.
func parseStacks(lines []string, mainID uint64) (main stack, others []stack) {
	var ids []uint64
	stacks := map[uint64]stack{}
	for _, line := range lines {
		if rest, ok := strings.CutPrefix(line, framePrefix); ok && len(ids) > 0 {
			var f frame
			f.file, rest, _ = strings.Cut(rest, `", line `)
			f.line, f.function, _ = strings.Cut(rest, " in ")
			id := ids[len(ids)-1]
			stacks[id] = append(stacks[id], f)
		} else if _, rest, ok := strings.Cut(line, "hread 0x"); ok && isStackLine(line) {
			rest, _, _ = strings.Cut(rest, " ")
			id, _ := strconv.ParseUint(rest, 16, 64)
			ids = append(slices.DeleteFunc(ids, func(other uint64) bool { return other == id }), id)
			delete(stacks, id) // a late dump may precede an answer
		}
	}
	for _, id := range ids {
		if s := stacks[id]; id != mainID && len(s) > 0 && !s.has("/_rankcoord_hook/watch.py") {
			others = append(others, s)
		}
	}
	return stacks[mainID], others
}

// has reports whether the path of any frame's file has one of some parts.
func (s stack) has(parts ...string) bool {
	return slices.ContainsFunc(s, func(f frame) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(f.file, part) })
	})
}

// call names the function of torch.distributed that the thread is blocked in, or is "".
// Where one calls another, as all_gather_object does, it is the one that the script called.
func (s stack) call() (name string) {
	pickling := []string{"_object_to_tensor", "_tensor_to_object"}
	if len(s) == 0 || slices.Contains(pickling, s[0].function) || !s[:1].has(c10d, "/torch/distributed/rendezvous.py", "/_rankcoord_hook/store.py") {
		return ""
	}
	for _, f := range s {
		if strings.HasSuffix(f.file, c10d) {
			name = f.function
		}
	}
	return name
}

func (s stack) joining() bool {
	return slices.ContainsFunc(s, func(f frame) bool { return f.function == "init_process_group" && strings.HasSuffix(f.file, c10d) })
}

// mayAwaitWork reports whether the thread is where PyTorch waits in C++ for collectives that it began earlier, as DDP does in backward.
func (s stack) mayAwaitWork() bool {
	return len(s) > 0 && s[:1].has("/torch/autograd/", "/torch/distributed/", "/torch/nn/parallel/", "/torch/_ops.py")
}

func (s stack) debugging() bool { return s.has("/bdb.py", "/pydevd") }

func (s stack) saving() bool {
	return s.has("/torch/distributed/checkpoint/", "/safetensors/") ||
		slices.ContainsFunc(s, func(f frame) bool {
			return f.function == "save" && strings.HasSuffix(f.file, "/torch/serialization.py")
		})
}

// task completes a sentence that starts with the rank, if the thread is at some well-known lengthy task.
func (s stack) task() string {
	switch {
	case s.debugging():
		return "is in a debugger"
	case s.saving():
		return "is saving or loading a checkpoint"
	case s.has("/torch/_inductor/compile_fx.py", "/torch/_dynamo/convert_frame.py", "/torch/utils/cpp_extension.py", "/triton/compiler/"):
		return "is compiling"
	case s.has("/torch/utils/data/"):
		return "is loading data"
	case len(s) > 0 && s[:1].has(importlib):
		return "is importing a module"
	}
	return ""
}

// describe words each frame as "train.py:16 in main". The script's own files go by their names, and
// a library's from its "site-packages/" or "lib/python3.12/", so that equal frames read the same on every node.
// Like a traceback it leaves out importlib's frames, five for each import, which would crowd out the script's own.
func (s stack) describe() (frames []string) {
	for _, f := range s {
		if strings.HasPrefix(f.file, importlib) {
			continue
		}
		file := filepath.Base(f.file)
		if i := strings.LastIndex(f.file, "-packages/"); i >= 0 {
			file = "site" + f.file[i:]
		} else if i := strings.LastIndex(f.file, "/lib/python"); i >= 0 {
			file = f.file[i+1:]
		}
		frames = append(frames, strings.ToValidUTF8(fmt.Sprintf("%.200s:%.9s in %.100s", file, f.line, f.function), "?"))
	}
	return frames
}
