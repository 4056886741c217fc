package gates

import (
	"context"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/dualring/dualring/gates/lang"
)

func besideTests(c lang.Check) bool { return c.BesideTests }

// testBesideChecks runs tests while the checks that allow it run, if they have not. A blocker of theirs stops the tests.
func (j *judgment) testBesideChecks(ctx context.Context, sources []source, opts lang.TestOptions) (trial, error) {
	if j.checked {
		return j.test(ctx, j.site, sources, opts)
	}
	j.checked = true
	testing, stop := context.WithCancel(ctx)
	defer stop()
	checked, before := make(chan error, 1), j.site.inputStamps()
	go func() {
		err := j.site.runChecks(ctx, &j.book, besideTests)
		if err != nil || j.book.blocked() {
			stop()
		}
		j.disturbed = !slices.Equal(before, j.site.inputStamps())
		checked <- err
	}()
	t, err := j.test(testing, j.site, sources, opts)
	if checkErr := <-checked; checkErr != nil || j.book.blocked() {
		return nil, checkErr
	}
	return t, err
}

// inputStamps are the change times of the files from which a new finding could be hidden: those of the change, and the tools' settings.
func (s *site) inputStamps() (stamps []unix.Timespec) {
	known := s.runner.surveyed(s.diff.From)
	for _, file := range slices.Concat(s.diff.Paths(), known.settings, known.manifests) {
		stamps = append(stamps, s.lastChange(file))
	}
	return stamps
}

// checkUndisturbed runs those checks again, by themselves, if they may not have seen the tree as it is.
func (j *judgment) checkUndisturbed(ctx context.Context) error {
	if !j.disturbed {
		return nil
	}
	if err := j.site.enter(ctx); err != nil {
		return err
	}
	return j.site.runChecks(ctx, &j.book, besideTests)
}
