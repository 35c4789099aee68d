package proctree

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Tree is a running set of commands. Its methods are for one goroutine.
type Tree struct {
	pids    []int
	running sync.WaitGroup
	kill    context.CancelFunc
	stopped atomic.Bool
	exits   chan Exit
	done    chan struct{}
}

// Start runs the commands, each in a process group of its own and with this
// process's standard input. The directory scratch, if named, is removed after them.
func Start(commands []Command, scratch string) (*Tree, error) {
	job, err := newJob()
	if err != nil {
		return nil, fmt.Errorf("create a job object for the workers: %w", err)
	}
	ctx, kill := context.WithCancel(context.Background())
	t := &Tree{pids: make([]int, len(commands)), kill: kill, exits: make(chan Exit, len(commands)), done: make(chan struct{})}
	for i, c := range commands {
		process, err := spawn(c, job)
		if err != nil {
			t.exits <- Exit{Index: i, Status: statusNotStarted, Trouble: fmt.Sprintf("cannot run %s: %v", c.Path, err)}
			continue
		}
		t.pids[i] = process.Pid
		t.running.Go(func() {
			state, _ := process.Wait()
			t.exits <- Exit{Index: i, Status: state.ExitCode(), Stopped: t.stopped.Load()}
		})
	}
	context.AfterFunc(ctx, func() {
		_ = windows.TerminateJobObject(job, 128+uint32(syscall.SIGKILL))
		_ = windows.CloseHandle(job)
		t.running.Wait()
		if scratch != "" {
			_ = os.RemoveAll(scratch)
		}
		close(t.done)
		close(t.exits)
	})
	return t, nil
}

// PIDs returns each command's process id, or 0 for one that could not be started.
func (t *Tree) PIDs() []int { return slices.Clone(t.pids) }

// RemoveAfterwards is never needed where there are no standbys.
func (t *Tree) RemoveAfterwards(string) {}

// KillOne does nothing: a job object ends as a whole, when the grace has passed.
func (t *Tree) KillOne(int) {}

// Signal sends each command Ctrl-Break, the only signal that Windows can aim at a process group.
func (t *Tree) Signal(syscall.Signal) {
	for _, pid := range t.pids {
		if pid != 0 {
			_ = windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(pid))
		}
	}
}

// Stop signals the commands, gives them until grace has passed, and then kills
// everything that is left.
func (t *Tree) Stop(sig syscall.Signal, grace time.Duration) {
	t.stopped.Store(true)
	t.Signal(sig)
	timer := time.AfterFunc(grace, t.kill)
	go func() {
		t.running.Wait()
		timer.Stop()
		t.kill()
	}()
}

// Kill ends the whole tree at once.
func (t *Tree) Kill() {
	t.stopped.Store(true)
	t.kill()
}

// RunFor does nothing: Windows has no documented way to suspend a job object.
func (t *Tree) RunFor(time.Duration) {}

// Finish ends what is left, since a job object does not tell which processes were detached.
func (t *Tree) Finish() { t.Kill() }

// Release finds nothing left to release.
func (t *Tree) Release() []Process {
	<-t.done
	return nil
}

// Discard is never needed where no process is released.
func Discard([]*os.File) error { return nil }

// newJob returns a job object whose processes die when its handle is closed.
func newJob() (windows.Handle, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		_ = windows.CloseHandle(job)
		return 0, err
	}
	return job, nil
}

func spawn(c Command, job windows.Handle) (*os.Process, error) {
	process, err := os.StartProcess(c.Path, c.Args, &os.ProcAttr{
		Env:   c.Env,
		Files: []*os.File{os.Stdin, c.Stdout, c.Stderr},
		Sys:   &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP},
	})
	if err != nil {
		return nil, err
	}
	handle, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, uint32(process.Pid))
	if err == nil {
		err = windows.AssignProcessToJobObject(job, handle)
		_ = windows.CloseHandle(handle)
	}
	if err != nil {
		_ = process.Kill()
		_, _ = process.Wait()
		return nil, err
	}
	return process, nil
}
