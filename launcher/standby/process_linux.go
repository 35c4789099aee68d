package standby

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

func socketPair() (ours, theirs *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	return os.NewFile(uintptr(fds[0]), "standby"), os.NewFile(uintptr(fds[1]), "supervisor"), nil
}

// send gives a standby its streams, and its changes, each after a NUL.
func send(control *os.File, changes []string, stdout, stderr *os.File) error {
	message := []byte("\x00" + strings.Join(changes, "\x00") + "\x00")
	rights := unix.UnixRights(int(stdout.Fd()), int(stderr.Fd()))
	n, err := unix.SendmsgN(int(control.Fd()), message, rights, nil, unix.MSG_NOSIGNAL|unix.MSG_DONTWAIT)
	if err == nil && n < len(message) {
		err = unix.EMSGSIZE
	}
	return os.NewSyscallError("sendmsg", err)
}

// idlePolicy is the lowest scheduling policy from which there is a way back. To leave
// SCHED_IDLE takes CAP_SYS_NICE or RLIMIT_NICE, so a thread that can be thrown away tries it.
// Under SCHED_BATCH the hook makes up for the difference, by resting whenever CPUs are scarce.
var idlePolicy = sync.OnceValue(func() uint32 {
	result := make(chan uint32)
	var try func()
	try = func() {
		runtime.LockOSThread() // and so the thread ends with the goroutine
		if unix.Gettid() == os.Getpid() {
			defer runtime.UnlockOSThread() // the main thread cannot end
			done := make(chan struct{})
			go func() { try(); close(done) }()
			<-done
		} else if usual, err := unix.SchedGetAttr(0, 0); err == nil && setPolicy(0, unix.SCHED_IDLE) == nil && unix.SchedSetAttr(0, usual, 0) == nil {
			result <- unix.SCHED_IDLE
		} else {
			result <- unix.SCHED_BATCH
		}
	}
	go try()
	return <-result
})

func setPolicy(thread int, policy uint32) error {
	attr, err := unix.SchedGetAttr(thread, 0)
	if err != nil || attr.Policy == policy {
		return err
	}
	attr.Policy = policy
	return unix.SchedSetAttr(thread, attr, 0)
}

// demote makes a process the last to get a CPU, and the first to be killed for memory.
func demote(pid int) {
	if pid == 0 {
		return
	}
	_ = setPolicy(pid, idlePolicy())
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", pid), []byte("1000"), 0)
	niceSession(pid, "19")
}

// promote undoes demote, for all of the threads that the process has by now.
func promote(pid int) error {
	usual := uint32(unix.SCHED_NORMAL)
	if attr, err := unix.SchedGetAttr(os.Getpid(), 0); err == nil {
		usual = attr.Policy
	}
	if pid == 0 {
		return ErrEnded
	}
	if err := setPolicy(pid, usual); err != nil && !errors.Is(err, unix.ENOSYS) && !errors.Is(err, unix.EINVAL) {
		return fmt.Errorf("give a standby the workers' priority: %w", err)
	}
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		_ = setPolicy(id, usual) // it may have ended
	}
	score, _ := os.ReadFile("/proc/self/oom_score_adj")
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", pid), score, 0)
	niceSession(pid, "0")
	return nil
}

// sessions has the latest nice value that is wanted for each session, until it has been set.
var sessions sync.Map

// niceSession is for kernels that share CPUs between sessions first, where a process's own policy
// counts for nothing. They take ten such changes a second from ordinary users, so it does not wait.
func niceSession(pid int, nice string) {
	file, err := os.OpenFile(fmt.Sprintf("/proc/%d/autogroup", pid), os.O_WRONLY, 0)
	if err != nil {
		return
	}
	if _, underWay := sessions.Swap(pid, nice); underWay {
		file.Close()
		return
	}
	go func() {
		defer file.Close()
		for {
			wanted, _ := sessions.Load(pid)
			if _, err := file.WriteString(wanted.(string)); errors.Is(err, unix.EAGAIN) {
				time.Sleep(50 * time.Millisecond)
			} else if sessions.CompareAndDelete(pid, wanted) {
				return
			}
		}
	}()
}
