package gates

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/tool"
	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/finding"
)

var (
	missingFile = regexp.MustCompile(`(?i)ENOENT|no such file|NoSuchFile|FileNotFound|cannot (find|open)|can't open|could not (find|open|read)|does not exist|no matching files`)
	pathWord    = regexp.MustCompile(`[\w./@+-]*\w`)
)

// refusal says how dualring itself made something fail that printed this, and names the setting that cures it. It is ""
// for a failure that the project has anywhere. Relative paths are tried from a folder, and from those of some files.
func (s *site) refusal(ctx context.Context, dir, output string, files ...string) string {
	opts := s.runner.opts
	if opts.Denied != nil {
		if advice := opts.Denied(output); advice != "" {
			return advice
		}
	}
	dirs := []string{".", dir}
	for _, file := range files {
		dirs = append(dirs, path.Dir(file))
	}
	for line := range strings.Lines(s.clean(lang.Plain(output))) {
		if opts.Ignores == nil || !missingFile.MatchString(line) {
			continue
		}
		for _, word := range pathWord.FindAllString(line, 50) {
			for _, dir := range dirs {
				file := path.Join(dir, word)
				if filepath.IsLocal(file) && !tool.Foreign(file+"/") && disk.Exists(filepath.Join(opts.Origin, file)) &&
					!disk.Exists(filepath.Join(s.root, file)) && opts.Ignores(ctx, file) {
					return fmt.Sprintf("It needs %s, which your checkout has and git ignores. Name it under `copy` in dualring.yaml, "+
						"or, if a command makes it, give that under `setup`.", file)
				}
			}
		}
	}
	return ""
}

// refuseOurDoing finds a failure of the base that is dualring's doing. Such a test would guard nothing, unless the
// project's own command, which may build what it needs, does run it.
func (s *site) refuseOurDoing(ctx context.Context, m *measurement) (string, error) {
	steps := baseSteps(ctx, s)
	for _, result := range m.Results {
		for _, f := range finding.Blockers(m.Findings[result.Gate]) {
			dir, names := s.runner.opts.Subdir, []string(nil)
			for _, p := range s.projects {
				if p.testGate() == result.Gate && lang.Within(p.dir, path.Clean(f.File)) {
					dir, names = p.dir, testers(steps, p)
				}
			}
			advice := s.refusal(ctx, dir, f.Detail, f.File)
			if advice == "" {
				continue
			}
			if s.runner.alone(); names != nil {
				if own, err := s.runner.onBase(ctx, s, steps, names); err != nil {
					return "", err
				} else if slices.ContainsFunc(names, own.passed) {
					continue
				}
			}
			return fmt.Sprintf("the gate %s fails on the base, but only inside dualring: %s\n%s", result.Gate, f, advice), nil
		}
	}
	return "", nil
}
