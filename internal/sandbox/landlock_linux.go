package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// The versions of Landlock that brought what is used here.
const (
	abiRename   = 2 // without it, no file can be moved to another folder
	abiTruncate = 3
	abiSignals  = 6
	abiSockets  = 9
)

const (
	readRights  = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSResolveUnix
	writeRights = readRights | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSRefer |
		ll.AccessFSRemoveDir | ll.AccessFSRemoveFile |
		ll.AccessFSMakeDir | ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym
	// fileRights are those that Landlock accepts for something other than a folder.
	fileRights = readRights | ll.AccessFSWriteFile | ll.AccessFSTruncate
)

// devices hides the disks, through which root could read anything.
var devices = Policy{
	Hide:  []string{"/dev"},
	Write: []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm"},
}

// Available says why children cannot be confined on this machine, or is nil.
func Available() error {
	_, err := abiVersion()
	return err
}

func abiVersion() (int, error) {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil || abi < abiRename {
		return 0, unavailable("it needs Linux 5.19 or later with Landlock enabled")
	}
	return abi, nil
}

// Confine makes the policy bind cmd, which the caller then starts. It does so by confining the calling
// thread for good, so the goroutine must be locked to its thread, and must end without unlocking it.
func (p *Policy) Confine(*exec.Cmd) error {
	abi, err := abiVersion()
	if err != nil {
		return err
	}
	// Listing is left open everywhere: a right to list a folder would reach all that is hidden under it anyway.
	attr := ll.RulesetAttr{HandledAccessFS: writeRights | ll.AccessFSMakeChar | ll.AccessFSMakeBlock}
	if abi < abiTruncate {
		attr.HandledAccessFS &^= ll.AccessFSTruncate
	}
	if abi < abiSockets {
		attr.HandledAccessFS &^= ll.AccessFSResolveUnix
	}
	if abi >= abiSignals && !p.SignalOthers {
		attr.Scoped = ll.ScopeSignal
	}
	fd, err := ll.LandlockCreateRuleset(&attr, 0)
	if err != nil {
		return fmt.Errorf("create the sandbox: %w", err)
	}
	defer func() { _ = unix.Close(fd) }()
	err = errors.Join(
		ruleset{fd, attr.HandledAccessFS}.allow(p.rules()),
		// This thread shares the child's sandbox, which would let the child read our memory and environment.
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0),
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
		dropCapabilities(),
	)
	if err == nil {
		err = ll.LandlockRestrictSelf(fd, 0)
	}
	if err != nil {
		return fmt.Errorf("enter the sandbox: %w", err)
	}
	return nil
}

// dropCapabilities leaves root what builds need, and none of the powers that reach around Landlock.
func dropCapabilities() error {
	const kept = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
		1<<unix.CAP_KILL | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_NET_BIND_SERVICE
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var have [2]unix.CapUserData
	if err := unix.Capget(&header, &have[0]); err != nil {
		return err
	}
	want := [2]unix.CapUserData{{Effective: have[0].Effective & kept, Permitted: have[0].Permitted & kept}}
	return unix.Capset(&header, &want[0])
}

type ruleset struct {
	fd      int
	handled uint64
}

func (s ruleset) allow(rules []rule) error {
	from := func(path string) int {
		i, _ := slices.BinarySearchFunc(rules, path, func(r rule, path string) int { return strings.Compare(r.path, path) })
		return i
	}
	for i, r := range rules {
		// The rules are sorted, so those inside a folder are together. '0' follows '/'.
		dir := strings.TrimSuffix(r.path, "/")
		if err := s.allowAround(r, rules[max(from(dir+"/"), i+1):from(dir+"0")]); err != nil {
			return err
		}
	}
	return nil
}

// allowAround applies a rule to all but what the rules inside it restrict. Landlock can only add rights, so
// a folder on the way to such a path gets no more than that path does, and its other entries get the rest.
func (s ruleset) allowAround(r rule, inner []rule) error {
	floor := r.access
	ways := map[string][]rule{}
	for _, o := range inner {
		floor = min(floor, o.access)
		child := o.path
		for filepath.Dir(child) != r.path {
			child = filepath.Dir(child)
		}
		ways[child] = append(ways[child], o)
	}
	if err := s.add(unix.AT_FDCWD, r.path, floor); err != nil || floor == r.access {
		return err
	}
	for child, rules := range ways {
		if rules[0].path == child { // it has a rule, and a turn, of its own
			continue
		}
		if err := s.allowAround(rule{child, r.access}, rules); err != nil {
			return err
		}
	}
	dir, err := os.OpenFile(r.path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil //nolint:nilerr // what cannot be listed stays closed
	}
	defer func() { _ = dir.Close() }()
	names, _ := dir.Readdirnames(0)
	for _, name := range names {
		if ways[filepath.Join(r.path, name)] != nil {
			continue
		}
		if err := s.add(int(dir.Fd()), name, r.access); err != nil {
			return err
		}
	}
	return nil
}

// add never follows a link, which could lead to something hidden. A link's target has its own place in the tree.
func (s ruleset) add(dir int, name string, level access) error {
	if level == hidden {
		return nil
	}
	fd, err := unix.Openat(dir, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil //nolint:nilerr // what is not there, or is out of our own reach, stays closed
	}
	defer func() { _ = unix.Close(fd) }()
	rights := s.handled & readRights
	if level == writable {
		rights = s.handled & writeRights
	}
	err = ll.LandlockAddPathBeneathRule(s.fd, &ll.PathBeneathAttr{ParentFd: fd, AllowedAccess: rights}, 0)
	if errors.Is(err, unix.EINVAL) { // not a folder
		err = ll.LandlockAddPathBeneathRule(s.fd, &ll.PathBeneathAttr{ParentFd: fd, AllowedAccess: rights & fileRights}, 0)
	}
	if err != nil && !errors.Is(err, unix.EBADFD) { // that is one of the kernel's own objects, which is not confined
		return fmt.Errorf("allow %s: %w", name, err)
	}
	return nil
}
