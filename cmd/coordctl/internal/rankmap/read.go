package rankmap

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/rankcoord/rankcoord/internal/hostlist"
)

// The keys of profiler_metadata.json.
const (
	groupsKey = "parallel_group_info"
	argsKey   = "distributed_args"
)

// A record is what one worker wrote down.
type record struct {
	entries []entry        // in the natural order of their keys
	args    map[string]int // the rank and the sizes in distributed_args, if any
}

// An entry is one group in a rank's map.
type entry struct {
	key     string
	Label   string `json:"group_name"`
	Place   *int   `json:"group_rank"`
	Members []int  `json:"global_ranks"`
}

// owner returns the rank that the entry says it belongs to.
func (e entry) owner() (rank int, ok bool) {
	if e.Place == nil || *e.Place < 0 || *e.Place >= len(e.Members) {
		return 0, false
	}
	return e.Members[*e.Place], true
}

// rank returns whose record this is. Without distributed_args the entries vote,
// so that one wrong entry does not make all the others look wrong.
func (r record) rank() (rank int, ok bool) {
	if rank, ok := r.args["rank"]; ok {
		return rank, true
	}
	votes := make(map[int]int)
	for _, e := range r.entries {
		if owner, ok := e.owner(); ok {
			if votes[owner]++; votes[owner] > votes[rank] {
				rank = owner
			}
		}
	}
	return rank, len(votes) > 0
}

// read parses a rank's map, bare or inside profiler metadata.
func read(data []byte) (record, error) {
	top, err := object(data)
	if err != nil {
		return record{}, err
	}
	if top["world_size"] != nil && top["groups"] != nil {
		return record{}, errors.New("this lists every group of a job: give one rank's map, or its profiler_metadata.json")
	}
	var r record
	raw := top
	if top[groupsKey] != nil || top[argsKey] != nil {
		if raw, err = object(top[groupsKey]); err != nil {
			return record{}, fmt.Errorf("%s: %w", groupsKey, err)
		}
		if r.args, err = numbers(top[argsKey]); err != nil {
			return record{}, fmt.Errorf("%s: %w", argsKey, err)
		}
	}
	if len(raw) == 0 {
		return record{}, errors.New("there are no groups to check: write the map once the worker has created them")
	}
	for _, key := range slices.SortedFunc(maps.Keys(raw), hostlist.Compare) {
		e := entry{key: key}
		if json.Unmarshal(raw[key], &e) != nil || e.Members == nil {
			return record{}, fmt.Errorf(`%.80q is not a group such as {"group_name": "tp", "group_rank": 0, "global_ranks": [0, 1]}`, key)
		}
		r.entries = append(r.entries, e)
	}
	return r, nil
}

// object parses a JSON object, or a string that holds one: a profiler stores
// whatever metadata it is handed as text that way. No data is an empty object.
func object(data []byte) (map[string]json.RawMessage, error) {
	var text string
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) && json.Unmarshal(data, &text) == nil {
		data = []byte(text)
	}
	if len(data) == 0 {
		return nil, nil
	}
	var fields map[string]json.RawMessage
	err := json.Unmarshal(data, &fields)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("not valid JSON at byte %d: %w", syntax.Offset, err)
	}
	if err != nil {
		return nil, errors.New("not a JSON object: give one rank's map, or its profiler_metadata.json")
	}
	return fields, nil
}

// numbers returns the rank and the sizes in distributed_args. Each may be in
// quotes, or null for not given, but one that cannot be compared is an error.
func numbers(data []byte) (map[string]int, error) {
	fields, err := object(data)
	if err != nil {
		return nil, err
	}
	numbers := make(map[string]int)
	for _, key := range append(sizeKeys(), "rank") {
		value := string(fields[key])
		if value == "" || value == "null" {
			continue
		}
		n, err := strconv.ParseFloat(strings.Trim(value, `" `), 64)
		if err != nil || n != math.Trunc(n) || math.Abs(n) > math.MaxInt32 {
			return nil, fmt.Errorf("%s must be a whole number, not %.40q", key, strings.Trim(value, `"`))
		}
		numbers[key] = int(n)
	}
	return numbers, nil
}
