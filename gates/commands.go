package gates

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/gofrs/flock"

	"github.com/dualring/dualring/gates/junit"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/sarif"
	"github.com/dualring/dualring/internal/environ"
	"github.com/dualring/dualring/internal/finding"
)

const (
	ruleCommand = "command-failed"
	// ruleNoProgram is a command that names a program which is not installed.
	ruleNoProgram = "command-not-found"
	ruleReport    = "bad-report"
)

// missingProgram is how sh, bash, env and make say that PATH lacks a program.
var missingProgram = regexp.MustCompile(`(?m)(: [^/\s:]+: (command )?not found|(env|make(\[\d+\])?): [^/\s]+: No such file or directory)$`)

// commandRun is what one command gate yields.
type commandRun struct {
	tests    []lang.Test
	findings []finding.Finding
	took     time.Duration
	altered  []string
}

// runCommands runs the command gates that report no tests. They share a checkout, and one may need what
// another built, so they run in order.
func (s *site) runCommands(ctx context.Context, book *ledger) error {
	for _, command := range s.runner.opts.Settings.Commands {
		if command.JUnit != "" {
			continue
		}
		run, err := s.runCommand(ctx, command)
		if err != nil {
			return err
		}
		book.add(note{
			gate: command.Name, tier: finding.TierTests, required: true, findings: run.findings, took: run.took,
			coverage: []string{s.clean(fmt.Sprintf("Ran `%s`.", command.Run))},
		})
	}
	return nil
}

// uncachedGoTests is a variable that keeps `go test` from repeating another tree's pass, as it would where only
// what a test's child processes read has changed. GODEBUG is in the key of that cache, and Go ignores settings that
// it does not know. GOFLAGS would silence the user's go env file.
func uncachedGoTests(env []string) string {
	return "GODEBUG=" + strings.TrimPrefix(environ.Get(env, "GODEBUG")+",dualring="+rand.Text(), ",")
}

func (s *site) runCommand(ctx context.Context, command Command) (commandRun, error) {
	if command.Exclusive {
		unlock, err := lock(ctx, filepath.Join(s.runner.opts.CacheDir, "locks", "exclusive"))
		if err != nil {
			return commandRun{}, err
		}
		defer unlock()
	}
	// A report that the tree brought along, or an earlier run left, proves nothing.
	for _, stale := range slices.Concat(s.reports(command.JUnit), s.reports(command.SARIF)) {
		if err := os.Remove(stale); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return commandRun{}, err
		}
	}
	sh := s.shell(command.Name)
	sh.limit = s.limit(command.Name)
	out, altered, err := s.runScript(ctx, sh, s.runner.opts.Subdir, command.Run)
	if err != nil {
		return commandRun{}, fmt.Errorf("gate %s: %w", command.Name, err)
	}
	reports := slices.Concat(s.reports(command.JUnit), s.reports(command.SARIF))
	run := commandRun{took: out.Elapsed, altered: slices.DeleteFunc(altered, func(file string) bool {
		return slices.Contains(reports, filepath.Join(s.root, file))
	})}
	job := s.job(command.Name, s.runner.opts.Subdir)
	unread := errors.Join(
		s.readReports(command.JUnit, func(report *os.File) error {
			tests, err := junit.Read(job, report)
			run.tests = append(run.tests, tests...)
			return err
		}),
		s.readReports(command.SARIF, func(report *os.File) error {
			found, err := sarif.Read(job, report)
			run.findings = append(run.findings, found...)
			return err
		}))
	explained := slices.ContainsFunc(run.tests, func(t lang.Test) bool { return t.Status == lang.Failed })
	switch {
	case out.TimedOut || out.ExitCode != 0 && !explained:
		run.findings = append(run.findings, commandFailure(job, "`"+finding.Clip(strings.TrimSpace(command.Run), 100)+"`", out))
	case unread != nil:
		run.findings = append(run.findings, blocker(ruleReport, "", unread.Error(), "Make the command write its report where the settings say."))
	default:
		run.findings, _ = s.onlyNew(command.Name, run.findings)
	}
	if s.isJudged {
		run.findings = append(run.findings, s.judgeAltered("this gate", run.altered, s.base.Altered[command.Name])...)
	} else if s.alteredBy != nil {
		s.alteredBy[command.Name] = run.altered
	}
	return run, nil
}

// runScript runs shell code of which every part must succeed, and lists the tracked files that it changes.
func (s *site) runScript(ctx context.Context, sh shell, dir, script string) (out lang.Output, altered []string, err error) {
	trees, before := s.runner.opts.Trees, s.altered
	if before == nil && (s.needsSetUp() || len(s.projects) > 0) {
		if before, err = trees.Altered(ctx, s.slot); err != nil {
			return out, nil, err
		}
	}
	out, err = sh.Run(ctx, lang.Command{
		Argv: strictly(script), Dir: filepath.Join(s.root, filepath.FromSlash(dir)), Env: append(s.activated(dir), uncachedGoTests(s.environ)),
	})
	if err != nil {
		return out, nil, err
	}
	after, err := trees.Altered(ctx, s.slot)
	s.altered = append([]string{}, after...)
	return out, slices.DeleteFunc(after, func(file string) bool {
		_, was := slices.BinarySearch(before, file)
		return was
	}), err
}

// judgeAltered blocks a command that changes files of the change, or files that it leaves alone on the base: what
// passes after that is not the tree.
func (s *site) judgeAltered(command string, altered, onBase []string) (found []finding.Finding) {
	changed := s.diff.Paths()
	for _, file := range altered {
		if _, inChange := slices.BinarySearch(changed, file); inChange || !slices.Contains(onBase, file) {
			found = append(found, blocker("changed-by-gate", file, command+" changes this file, so it did not judge the file as it would be delivered",
				"Run the command, and keep what it writes. If it writes something else each time, leave the file as it is on the base."))
		}
	}
	return found
}

func commandFailure(job lang.Job, name string, out lang.Output) finding.Finding {
	f := blocker(ruleCommand, "", name+" "+ending(out),
		"Run the command, and fix what it reports. It must pass whether or not it did before.")
	f.File, f.Line = junit.Locate(job, lang.UsefulEnd(out.Tail))
	switch {
	case out.TimedOut:
		f.Rule, f.Suggestion = lang.RuleTimeout, "Look for an endless loop, or a wait that nothing ends."
	case (out.ExitCode == 127 || strings.Contains(out.Tail, "] Error 127")) && missingProgram.MatchString(out.Tail):
		f.Rule = ruleNoProgram
	case out.ExitCode == 128+int(syscall.SIGPIPE):
		f.Detail += "\nA part of a pipe was cut off by a reader that stops early, such as head or grep -q, so its result is unknown."
	case strings.TrimSpace(out.Tail) == "":
		f.Detail += ", and printed nothing. Every part of a list or a pipe must succeed."
	}
	return f
}

// reports lists the files that a path or glob names. No link leads it out of the checkout.
func (s *site) reports(pattern string) []string {
	if pattern == "" {
		return nil
	}
	if filepath.IsAbs(pattern) {
		files, _ := doublestar.FilepathGlob(pattern, doublestar.WithFilesOnly())
		return files
	}
	root, err := os.OpenRoot(s.root)
	if err != nil {
		return nil
	}
	defer func() { _ = root.Close() }()
	files, _ := doublestar.Glob(root.FS(), filepath.Join(s.runner.opts.Subdir, pattern), doublestar.WithFilesOnly())
	for i, file := range files {
		files[i] = filepath.Join(s.root, file)
	}
	return files
}

func (s *site) readReports(pattern string, read func(*os.File) error) error {
	files := s.reports(pattern)
	if pattern != "" && len(files) == 0 {
		return fmt.Errorf("the command wrote no report at %s", pattern)
	}
	for _, name := range files {
		// Without O_NONBLOCK, opening a pipe left under the report's name would wait for ever.
		file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err == nil {
			err = errors.Join(read(file), file.Close())
		}
		if err != nil {
			return fmt.Errorf("the report %s cannot be read: %w", name, err)
		}
	}
	return nil
}

// lock waits for a lock that all runs on the host share.
func lock(ctx context.Context, file string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return nil, err
	}
	held := flock.New(file)
	if _, err := held.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fmt.Errorf("wait for %s: %w", file, err)
	}
	return func() { _ = held.Unlock() }, nil
}
