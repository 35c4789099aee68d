//go:build !linux

package embedetcd

import "errors"

func memoryFile(string) (path string, release func(), err error) {
	return "", nil, errors.ErrUnsupported
}
