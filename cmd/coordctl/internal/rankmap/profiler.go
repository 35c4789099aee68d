package rankmap

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/rankcoord/rankcoord/groups"
)

// The sizes in distributed_args.
const (
	tensorSize   = "tensor_model_parallel_size"
	pipelineSize = "pipeline_model_parallel_size"
	dataSize     = "data_parallel_size"
	contextSize  = "context_parallel_size"
	expertSize   = "expert_model_parallel_size"
)

// parallelSizes returns the sizes in distributed_args for which m has a kind of
// group, by Megatron's name for it, else by DeepSpeed's or Paddle's.
func parallelSizes(m *groups.Map) map[string]int {
	sizes := make(map[string]int)
	for key, kinds := range map[string][]string{
		tensorSize:   {"tp", "model", "mp"},
		pipelineSize: {"pp", "pipe"},
		dataSize:     {"dp", "data"},
		contextSize:  {"cp", "sep"},
		expertSize:   {"ep"},
	} {
		for _, kind := range slices.Backward(kinds) {
			if _, size := m.Shape(kind); size > 0 {
				sizes[key] = size
			}
		}
	}
	return sizes
}

// ProfilerMetadata writes one rank's profiler_metadata.json. Its groups have the
// older labels, because those are the ones that the tools which read it know.
// On bad input it writes nothing.
func ProfilerMetadata(w io.Writer, l groups.Layout, world, rank int) error {
	m, err := groups.New(l, world)
	if err != nil {
		return err
	}
	if m, err = m.Relabel("ascend"); err != nil {
		return err
	}
	var info bytes.Buffer
	if err := m.WriteRank(&info, rank); err != nil {
		return err
	}
	sizes := parallelSizes(m)
	size := func(key string) int { return max(sizes[key], 1) }
	if sizes[dataSize] == 0 {
		sizes[dataSize] = world / size(tensorSize) / size(pipelineSize) / size(contextSize)
	}
	args, err := json.Marshal(map[string]any{
		tensorSize:          size(tensorSize),
		pipelineSize:        size(pipelineSize),
		dataSize:            size(dataSize),
		contextSize:         size(contextSize),
		expertSize:          size(expertSize),
		"sequence_parallel": false, // it makes no groups, so a layout does not know of it
		"rank":              rank,
		"world_size":        world,
	})
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "{%q:%s,\n%q:%s}\n", argsKey, args, groupsKey, bytes.TrimSpace(info.Bytes()))
	return err
}
