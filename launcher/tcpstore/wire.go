package tcpstore

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
)

// op is the byte that starts a request.
type op byte

// The requests, as PyTorch has numbered them since 2.2.
const (
	opValidate op = iota
	opSet
	opCompareSet
	opGet
	opAdd
	opCheck
	opWait
	opCountKeys
	opDelete
	opAppend
	opMultiGet
	opMultiSet
	opCancelWait
	opPing
	opQueuePush
	opQueuePop
	opQueueLen
	opListKeys
	opBarrier
)

// The bytes that answer a check or a wait.
const (
	ready    = 0
	notReady = 1
	canceled = 1
)

// The limits of PyTorch's own server.
const (
	longestKey   = 8 << 10
	longestValue = 8 << 20
	mostKeys     = 128 << 10
)

const (
	// greeting is the first request of a client from 2.2 on: opValidate, and a magic number.
	greeting = "\x00\xce\xf7\x85\x3c"
	// readAhead is the most that is allocated for bytes that have yet to arrive.
	readAhead = 64 << 10
)

// request is one request, with whichever fields its op has.
type request struct {
	op     op
	keys   []string
	values [][]byte
	number int64
}

// decoder reads one connection's requests. After an error it reads nothing more.
type decoder struct {
	*bufio.Reader
	// old is set for PyTorch 2.1, which has no opValidate, and so numbers the rest one lower.
	old bool
	// memory is charged for a request as it arrives, until the next is asked for.
	memory account
	err    error
}

// next reads a request into r, whose slices it reuses. The values are the caller's to keep.
func (d *decoder) next(r *request) error {
	d.memory.settle()
	clear(r.keys)
	clear(r.values)
	if cap(r.keys) > 1 {
		r.keys, r.values = nil, nil
	}
	*r = request{op: op(d.integer(1)), keys: r.keys[:0], values: r.values[:0]}
	if d.old {
		r.op++
	}
	switch r.op {
	case opCountKeys, opCancelWait, opListKeys:
	case opValidate, opPing:
		r.number = d.integer(4)
	case opGet, opDelete, opQueuePop, opQueueLen:
		d.key(r)
	case opAdd, opBarrier:
		d.key(r)
		r.number = d.integer(8)
	case opSet, opAppend, opQueuePush:
		d.key(r)
		d.value(r)
	case opCompareSet:
		d.key(r)
		d.value(r)
		d.value(r)
	case opCheck, opWait, opMultiGet, opMultiSet:
		for n := d.length("a request's number of keys", mostKeys); n > 0 && d.err == nil; n-- {
			if d.key(r); r.op == opMultiSet {
				d.value(r)
			}
		}
	default:
		d.err = refusal(fmt.Sprintf("request type %d is unknown", r.op))
	}
	return d.err
}

// integer reads a little-endian number of up to 8 bytes.
func (d *decoder) integer(size int) int64 {
	var wide [8]byte
	copy(wide[:], d.take(size))
	return int64(binary.LittleEndian.Uint64(wide[:]))
}

// take returns bytes that fit in the buffer, and are good until the next read.
func (d *decoder) take(n int) (data []byte) {
	if d.err == nil {
		data, d.err = d.Peek(n)
		_, _ = d.Discard(len(data)) // they are in the buffer
	}
	return data
}

func (d *decoder) length(what string, limit int) int {
	n := uint64(d.integer(8))
	if d.err == nil && n > uint64(limit) {
		d.err = refusal(fmt.Sprintf("%s is %d, and the limit is %d", what, n, limit))
	}
	if d.err != nil {
		return 0
	}
	return int(n)
}

func (d *decoder) key(r *request) {
	if n := d.length("a key's length", longestKey); n > d.Size() {
		r.keys = append(r.keys, string(d.bytes(n)))
	} else if d.charge(n + overhead) {
		r.keys = append(r.keys, string(d.take(n)))
	}
}

func (d *decoder) value(r *request) {
	r.values = append(r.values, d.bytes(d.length("a value's length", longestValue)))
}

// bytes doubles its slice as they arrive, so that a length alone cannot use up the memory.
func (d *decoder) bytes(n int) (data []byte) {
	for len(data) < n {
		have := len(data)
		more := min(n-have, max(have, readAhead))
		if !d.charge(more) {
			return nil
		}
		data = slices.Grow(data, more)[:have+more]
		_, d.err = io.ReadFull(d, data[have:])
	}
	return data
}

func (d *decoder) charge(n int) bool {
	if d.err == nil {
		d.err = d.memory.charge(n)
	}
	return d.err == nil
}

// greets waits until it can tell whether the connection is PyTorch's, and sets the dialect. It consumes nothing.
func (d *decoder) greets() bool {
	if first, err := d.Peek(1); err != nil || !mayOpen(first[0]) {
		return false
	}
	if head, _ := d.Peek(len(greeting)); string(head) == greeting {
		return true
	}
	// An old client starts with any request, whose first field is a length or a count.
	head, err := d.Peek(1 + 8)
	d.old = err == nil && binary.LittleEndian.Uint64(head[1:])-1 < longestKey
	return d.old
}

// mayOpen reports whether a client of either dialect can start with a byte. HTTP and TLS cannot.
func mayOpen(first byte) bool { return op(first) < opCancelWait }

// refusal is a reason to close a client's connection, which is the protocol's only way to refuse.
type refusal string

func (r refusal) Error() string { return string(r) }
