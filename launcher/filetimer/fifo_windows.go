package filetimer

import "errors"

func mkfifo(string) error { return errors.ErrUnsupported }
