//go:build !linux

package hook

import "errors"

func serve([]byte) (string, error) { return "", errors.ErrUnsupported }
