package model

import (
	"fmt"
	"time"
)

// DefaultFailureTimeout is the length of a node's lease, unless --failure-timeout says otherwise.
const DefaultFailureTimeout = 5 * time.Second

// CheckFailureTimeout refuses a length that no lease may have.
func CheckFailureTimeout(timeout time.Duration) error {
	if timeout < time.Second || timeout > time.Hour {
		return fmt.Errorf("--failure-timeout is %v, and must be from 1s to 1h", timeout)
	}
	return nil
}
