package tcpstore

import (
	"fmt"
	"sync/atomic"
)

// overhead is roughly what a key, a queue's item or a waiter costs beside its bytes.
const overhead = 128

// budget is the memory that all of a store's keys, requests, waits and unsent replies share.
type budget struct {
	limit int64
	used  atomic.Int64
}

// account is one owner's part of a budget, which it can give back in one go.
type account struct {
	*budget
	held int64
}

// charge takes n bytes, or gives some back if n is negative.
func (a *account) charge(n int) error {
	if a.used.Add(int64(n)) > a.limit && n > 0 {
		a.used.Add(int64(-n))
		return refusal(fmt.Sprintf("the store would need more than its %d MiB", a.limit>>20))
	}
	a.held += int64(n)
	return nil
}

func (a *account) refund(n int) { _ = a.charge(-n) } // only taking can fail

func (a *account) settle() { a.refund(int(a.held)) }
