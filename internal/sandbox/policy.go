// Package sandbox confines child processes to the files that their job needs.
package sandbox

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Policy says what a child may touch. It may read whatever is not hidden, and write only under Write.
// The most specific path wins, so a workspace can be opened inside a hidden state directory.
type Policy struct {
	Write []string `json:"write"`
	// Read reopens paths under a hidden one, and makes paths under a writable one read-only.
	Read []string `json:"read"`
	Hide []string `json:"hide"`
	// SignalOthers lets the child signal processes that it did not start, as one that stops a service must.
	SignalOthers bool `json:"signal_others,omitempty"`
}

// With returns both policies as one. Where they name the same path, other decides.
func (p Policy) With(other Policy) Policy {
	named := map[string]bool{}
	for _, path := range slices.Concat(other.Write, other.Read, other.Hide) {
		named[filepath.Clean(path)] = true
	}
	join := func(ours, theirs []string) []string {
		kept := slices.DeleteFunc(slices.Clone(ours), func(path string) bool { return named[filepath.Clean(path)] })
		return append(kept, theirs...)
	}
	return Policy{
		Write: join(p.Write, other.Write), Read: join(p.Read, other.Read), Hide: join(p.Hide, other.Hide),
		SignalOthers: p.SignalOthers || other.SignalOthers,
	}
}

// access is what may be done under a path. Each level includes those before it.
type access int

const (
	hidden access = iota
	readable
	writable
)

// rule gives access to all under a real, absolute path that no longer rule covers.
type rule struct {
	path   string
	access access
}

// rules lists the policy from the root down. Of several entries for one path, the most open one counts.
func (p *Policy) rules() []rule {
	byPath := map[string]access{"/": readable}
	for level, paths := range [][]string{hidden: p.Hide, readable: p.Read, writable: p.Write} {
		for _, path := range paths {
			if path != "" {
				byPath[realPath(path)] = access(level)
			}
		}
	}
	var rules []rule
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		rules = append(rules, rule{path, byPath[path]})
	}
	return rules
}

// realPath resolves the links in as much of a path as exists.
func realPath(path string) string {
	path, _ = filepath.Abs(path)
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil || path == filepath.Dir(path) {
		return resolved
	}
	return filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path))
}

// covers reports whether path is dir or lies under it.
func covers(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && (rest == "" || rest[0] == '/' || dir == "/")
}

func accessTo(rules []rule, path string) (level access) {
	for _, r := range rules {
		if covers(r.path, path) {
			level = r.access
		}
	}
	return level
}
