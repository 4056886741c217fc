package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/environ"
)

// WithTemp returns env with programs' temporary files sent to dir, since a confined child cannot write /tmp.
func WithTemp(env []string, dir string) []string {
	return withJavaOption(environ.With(env, "TMPDIR="+dir), `-XX:-UsePerfData "-Djava.io.tmpdir=`+dir+`"`)
}

// withJavaOption tells a JVM, which reads neither TMPDIR nor HOME. Of two settings the later wins.
func withJavaOption(env []string, option string) []string {
	java := environ.Get(env, "JAVA_TOOL_OPTIONS")
	if !strings.HasSuffix(java, option) {
		java = strings.TrimSpace(java + " " + option)
	}
	return environ.With(env, "JAVA_TOOL_OPTIONS="+java)
}

// TempRoot holds every ShortTemp of this user's. It is not in /tmp, which people allow children to write:
// nothing can be added to a folder that holds a hidden one.
func TempRoot() string { return fmt.Sprintf("/var/tmp/dr%d", os.Getuid()) }

// ShortTemp is a temporary folder with a short path, as the path of a socket may have only about 100 bytes.
type ShortTemp struct {
	Dir string
	// held is locked for as long as this process uses the folder.
	held *os.File
}

// NewShortTemp makes one, and removes those of processes that have died.
func NewShortTemp() (*ShortTemp, error) {
	root := TempRoot()
	_ = os.Mkdir(root, 0o700) // what is there decides
	var stat syscall.Stat_t
	if err := syscall.Lstat(root, &stat); err != nil || int(stat.Uid) != os.Getuid() || stat.Mode&^syscall.S_ISGID != syscall.S_IFDIR|0o700 {
		return nil, fmt.Errorf("%s is not a folder of this user's alone", root)
	}
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		// A new folder may not be locked yet.
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > time.Minute {
			if abandoned, err := holdTemp(filepath.Join(root, entry.Name())); err == nil {
				_ = abandoned.Remove()
			}
		}
	}
	dir, err := os.MkdirTemp(root, "")
	if err != nil {
		return nil, err
	}
	return holdTemp(realPath(dir))
}

func holdTemp(dir string) (*ShortTemp, error) {
	held, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(held.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = held.Close()
		return nil, err
	}
	return &ShortTemp{dir, held}, nil
}

// Remove deletes the folder.
func (t *ShortTemp) Remove() error {
	defer func() { _ = t.held.Close() }()
	return disk.Remove(t.Dir)
}
