package proc

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

func onMainThread() bool { return unix.Gettid() == unix.Getpid() }

// mark tells which job a process descends from: a family, and a job's number in the low half.
//
// It is carried as the soft limit on file locks, which Linux has not enforced since 2.4. Unlike a session
// or a variable, a limit survives setsid, a double fork and a cleared environment, and needs no privilege.
type mark uint64

func (m mark) family() family { return family(m >> 32) } //nolint:gosec // the high half

// markOf is zero for a process that has none.
func markOf(pid int) mark {
	limits, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/limits")
	_, line, _ := strings.Cut(string(limits), "Max file locks")
	soft, _, _ := strings.Cut(strings.TrimSpace(line), " ")
	n, _ := strconv.ParseUint(soft, 10, 64)
	return mark(n)
}

// reaper adopts every orphaned descendant, and ends those whose job is over.
type reaper struct {
	mu   sync.Mutex
	last mark
	// jobs has the children that we started and whose jobs go on, by process id.
	jobs map[int]mark
}

func newReaper(f family) (host, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return host{}, os.NewSyscallError("become a subreaper", err)
	}
	r := &reaper{last: mark(f) << 32, jobs: map[int]mark{}}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	go func() {
		for range exits {
			r.eachOrphan(reap)
		}
	}()
	return host{start: r.start, sweep: r.sweep}, nil
}

func (r *reaper) start(cmd *exec.Cmd) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.last++
	// Under a hard limit, which nobody sets, jobs have no marks, and the end of one ends the orphans of all.
	_ = unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: uint64(r.last), Max: unix.RLIM_INFINITY})
	if err := cmd.Start(); err != nil {
		return err
	}
	r.jobs[cmd.Process.Pid] = r.last
	return nil
}

// sweep kills a generation at a time, as the children of each orphan become ours in turn.
func (r *reaper) sweep(pid int) {
	r.mu.Lock()
	delete(r.jobs, pid)
	r.mu.Unlock()
	untilNoneLeft(func() (found bool) {
		r.eachOrphan(func(pid int) {
			if !r.isLive(markOf(pid)) && unix.Kill(pid, unix.SIGKILL) == nil {
				found = true
				reap(pid)
			}
		})
		return found
	})
}

func (r *reaper) isLive(m mark) bool {
	for _, live := range r.jobs {
		if m == live {
			return true
		}
	}
	return false
}

func (r *reaper) eachOrphan(do func(pid int)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, pid := range children() {
		if _, started := r.jobs[pid]; !started {
			do(pid)
		}
	}
}

func reap(pid int) { _, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil) }

// untilNoneLeft repeats a round of killing. It gives up on a process that is stuck in the kernel, which
// will never run again.
func untilNoneLeft(kill func() (found bool)) {
	const maxRounds = 5000
	for round := 0; round < maxRounds && kill(); round++ {
		time.Sleep(time.Millisecond)
	}
}

// children includes our adopted children, which the kernel gives to the main thread.
func children() (pids []int) {
	var info unix.Siginfo
	if err := unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil); errors.Is(err, unix.ECHILD) {
		return nil
	}
	self := strconv.Itoa(os.Getpid())
	list, err := os.ReadFile(filepath.Join("/proc", self, "task", self, "children"))
	if err == nil {
		return numbers(strings.Fields(string(list)))
	}
	for _, pid := range allProcesses() { // a kernel built without that file
		if _, parent := status(pid); parent == self {
			pids = append(pids, pid)
		}
	}
	return pids
}

// kill ends the descendants of a supervisor that was itself killed.
func (f family) kill() {
	untilNoneLeft(func() (found bool) {
		for _, pid := range allProcesses() {
			if markOf(pid).family() == f && unix.Kill(pid, unix.SIGKILL) == nil {
				state, _ := status(pid)
				found = found || state != "Z"
			}
		}
		return found
	})
}

func allProcesses() []int {
	entries, _ := os.ReadDir("/proc")
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return numbers(names)
}

func numbers(words []string) (found []int) {
	for _, word := range words {
		if n, err := strconv.Atoi(word); err == nil {
			found = append(found, n)
		}
	}
	return found
}

// status reads the two fields that follow a process's name, which may itself hold brackets.
func status(pid int) (state, parent string) {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) < 2 {
		return "", ""
	}
	return fields[0], fields[1]
}
