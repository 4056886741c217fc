package rust

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/tool"
	"github.com/dualring/dualring/internal/tree"
)

// Mutate implements lang.Mutator, with cargo-mutants.
func (Rust) Mutate(ctx context.Context, job lang.Job, opts lang.MutationOptions) (lang.MutationRun, error) {
	if err := mutants.Require(job); err != nil {
		return lang.MutationRun{}, err
	}
	if opts.Budget <= 0 {
		return lang.MutationRun{}, tool.Unavailable("the time for mutation was used up")
	}
	dir, err := os.MkdirTemp(job.Scratch, "mutants-")
	if err != nil {
		return lang.MutationRun{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	diff := filepath.Join(dir, "lines.diff")
	if err := os.WriteFile(diff, insertions(ctx, job, opts.Lines), 0o600); err != nil {
		return lang.MutationRun{}, err
	}
	// It works on a copy of the tree, which must not share the tests' build folder.
	cmd := cargo.Command(job, "mutants", "--workspace", "--in-diff", diff, "--output", dir)
	cmd.Env, cmd.Limit = []string{"CARGO_TARGET_DIR=" + filepath.Join(dir, "target"), "CARGO_MUTANTS_JOBS=1", "TMPDIR=" + dir}, opts.Budget
	out, err := job.Run(ctx, cmd)
	if err != nil {
		return lang.MutationRun{}, err
	}
	const someMissed, someTimedOut = 2, 3
	run := lang.MutationRun{Mutants: readMutants(job, filepath.Join(dir, "mutants.out"))}
	if out.TimedOut && len(run.Mutants) > 0 {
		run.Coverage = []string{"cargo-mutants was stopped at the time limit, so some mutants were not run."}
	} else if out.TimedOut || !slices.Contains([]int{0, someMissed, someTimedOut}, out.ExitCode) {
		return lang.MutationRun{}, tool.Failed(mutants.Name, out)
	}
	return run, nil
}

// insertions is a diff that adds the lines, which is how cargo-mutants is told where to work.
func insertions(ctx context.Context, job lang.Job, lines map[string][]tree.Lines) []byte {
	var diff []byte
	for _, file := range slices.Sorted(maps.Keys(lines)) {
		source := slices.Collect(strings.Lines(tool.Text(ctx, job.Diff.To, file)))
		diff = fmt.Appendf(diff, "--- a/%s\n+++ b/%[1]s\n", strings.TrimPrefix(file, job.Project+"/"))
		added := 0
		for _, span := range lines[file] {
			hunk := source[min(span.First-1, len(source)):min(span.Last, len(source))]
			diff = fmt.Appendf(diff, "@@ -%d,0 +%d,%d @@\n", span.First-1-added, span.First, len(hunk))
			for _, line := range hunk {
				diff = fmt.Appendf(diff, "+%s\n", strings.TrimRight(line, "\r\n"))
			}
			added += len(hunk)
		}
	}
	return diff
}

var mutantLine = regexp.MustCompile(`(?m)^(.+?):(\d+):\d+: (.+)$`)

// readMutants reads the lists that cargo-mutants adds to after each mutant.
func readMutants(job lang.Job, dir string) []lang.Mutant {
	var all []lang.Mutant
	for name, fate := range map[string]lang.Fate{"caught.txt": lang.Killed, "missed.txt": lang.Survived, "timeout.txt": lang.TimedOut, "unviable.txt": lang.Unbuildable} {
		list, _ := lang.Job{Root: dir}.ReadFile(name) // with no mutant to try, there are no lists
		for _, match := range mutantLine.FindAllStringSubmatch(string(list), -1) {
			mutant := lang.Mutant{Change: "cargo-mutants tried to " + match[3], Fate: fate}
			mutant.File, _ = job.Rel(match[1])
			mutant.Line, _ = strconv.Atoi(match[2])
			all = append(all, mutant)
		}
	}
	return all
}
