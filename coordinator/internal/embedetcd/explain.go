package embedetcd

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"

	"go.etcd.io/etcd/server/v3/storage/datadir"
)

// damage is what is wrong with a member's log, its database or both.
type damage struct {
	log, database error
	replayable    bool // the log has every entry since the store was new
}

func (d *damage) Error() string {
	var parts []string
	if d.log != nil {
		parts = append(parts, fmt.Sprintf("the log in member/wal: %v", d.log))
	}
	if d.database != nil {
		parts = append(parts, fmt.Sprintf("the database member/snap/db: %v", d.database))
	}
	return strings.Join(parts, "; ")
}

// explain gives a failure of the member's storage its remedy. No remedy deletes
// anything, and none takes a store apart for a fault of the disk.
func (c Config) explain(cause error) error {
	if c.inMemory {
		return fmt.Errorf("the embedded etcd has failed: %w", cause)
	}
	if remedy := diskRemedy(cause); remedy != "" {
		return fmt.Errorf("etcd cannot use %s (%w): %s, and start again with the folder as it is", c.Dir, cause, remedy)
	}
	found, damaged := errors.AsType[*damage](cause)
	var remedy string
	switch {
	case !c.lone():
		remedy = "move the folder aside and start again while the other peers run, which copies the store from them"
	case damaged && found.replayable:
		remedy = fmt.Sprintf("move %s aside and start again, which makes it anew from the log", datadir.ToBackendFileName(c.Dir))
	case damaged && found.database != nil:
		remedy = "move the folder aside, and run `coordd restore FILE` with your latest backup"
	default:
		remedy = "move the folder aside, say to OLD, and run `coordd restore OLD/member/snap/db`"
	}
	if damaged {
		return fmt.Errorf("the store in %s is damaged (%w): %s", c.Dir, cause, remedy)
	}
	return fmt.Errorf("etcd has failed in %s (%w): start again; if that fails too, %s", c.Dir, cause, remedy)
}

// diskRemedy returns what to do about an error that is the file system's, or "".
// It goes by the text, since etcd and bbolt pass many errors on as text alone.
func diskRemedy(err error) string {
	says := func(cause error) bool { return strings.Contains(err.Error(), cause.Error()) }
	switch {
	case says(syscall.ENOSPC), says(syscall.EDQUOT):
		return "free some space on that disk"
	case says(syscall.EFBIG):
		return "raise the limit on the size of files (ulimit -f)"
	case says(syscall.EROFS):
		return "mount that disk for writing"
	case says(fs.ErrPermission), says(syscall.EPERM):
		return "let this user read and write there"
	}
	return ""
}
