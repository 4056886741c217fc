package gates

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
)

// watchFixtures returns a function that lists the fixtures whose content has changed on disk since.
// Code under test that writes the expected output passes any comparison with it.
func (s *site) watchFixtures() func(context.Context) ([]string, error) {
	if len(s.sources()) == 0 {
		return func(context.Context) ([]string, error) { return nil, nil }
	}
	before := map[string]unix.Timespec{}
	for _, file := range slices.Concat(s.runner.surveyed(s.diff.From).fixtures, s.diff.Paths()) {
		if role, _ := s.runner.roles.Of(file); role == lang.Fixture && s.diff.To.Has(file) {
			before[file] = s.lastChange(file)
		}
	}
	return func(ctx context.Context) ([]string, error) {
		var rewritten []string
		for file, then := range before {
			if s.lastChange(file) == then {
				continue
			}
			want, err := s.diff.To.Read(ctx, file)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
			got, err := lang.Job{Root: s.root}.ReadFile(file)
			if cr := []byte("\r"); err != nil || !bytes.Equal(bytes.ReplaceAll(got, cr, nil), bytes.ReplaceAll(want, cr, nil)) {
				rewritten = append(rewritten, file)
			}
		}
		return rewritten, nil
	}
}

// lastChange is a file's change time, which unlike its modification time no program can set.
func (s *site) lastChange(file string) unix.Timespec {
	var stat unix.Stat_t
	_ = unix.Lstat(filepath.Join(s.root, file), &stat) // zero stands for a file that has gone
	return stat.Ctim
}

// judgeRewrites blocks on the frozen fixtures, or those about to be, that the base's tests leave alone.
func (j *judgment) judgeRewrites(ctx context.Context, rewritten []string) error {
	if len(rewritten) == 0 {
		return nil
	}
	frozen, err := j.runner.anchor(ctx, j.req.Frozen)
	if err != nil {
		return err
	}
	var found []finding.Finding
	for _, file := range rewritten {
		if (frozen.Has(file) || j.req.Mode == Red) && !slices.Contains(j.base.Rewritten, file) && !j.leave.File(file) {
			found = append(found, blocker("frozen-file", file, "this test data was changed while the tests ran",
				"Remove the code that writes it. A test that must change its data should work on a copy."))
		}
	}
	j.book.add(note{gate: gateIntegrity, tier: finding.TierTests, findings: found})
	return nil
}
