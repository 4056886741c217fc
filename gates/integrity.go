package gates

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/dualring/dualring/gates/integrity"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/mergeable"
	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/plural"
	"github.com/dualring/dualring/internal/tree"
)

// Leave is what a list of test changes allows. The path of a file on the base means that file, and none of its namesakes.
func (r *Runner) Leave(ctx context.Context, changes []blueprint.TestChange) (leave integrity.Leave) {
	base, err := r.anchor(ctx, r.opts.Base)
	if err != nil { // whatever reads the base next will say so
		return nil
	}
	for _, change := range changes {
		files := slices.DeleteFunc([]string{path.Clean(change.Pattern), path.Join(r.opts.Subdir, change.Pattern)}, func(file string) bool { return !base.Has(file) })
		if len(files) == 0 {
			leave = append(leave, change)
		}
		for _, file := range files {
			leave = append(leave, blueprint.TestChange{Pattern: "/" + file, Reason: change.Reason})
		}
	}
	return leave
}

// freeze says what a request protects, and in which tree.
func (r *Runner) freeze(ctx context.Context, req Request) (integrity.Freeze, tree.ID, error) {
	freeze := integrity.Freeze{Roles: r.roles, Leave: r.Leave(ctx, req.testChanges())}
	base, err := r.anchor(ctx, r.opts.Base)
	if err != nil {
		return freeze, "", err
	}
	var commands []string
	for _, command := range r.opts.Settings.Commands {
		commands = append(commands, command.Run)
	}
	freeze.Scripts, err = integrity.Scripts(ctx, base, r.opts.Subdir, commands)
	if req.Mode == Red || req.Frozen == "" { // RED's own tests may change until it has passed
		return freeze, r.opts.Base, err
	}
	return freeze, req.Frozen, err
}

// checkIntegrity judges what can be seen in the trees alone.
func (j *judgment) checkIntegrity(ctx context.Context) error {
	started := time.Now()
	freeze, frozen, err := j.runner.freeze(ctx, j.req)
	if err != nil {
		return err
	}
	if j.sinceBase, err = freeze.Compare(ctx, j.site.diff); err != nil {
		return err
	}
	j.sinceFrozen = j.sinceBase
	if frozen != j.runner.opts.Base {
		diff, err := j.runner.diff(ctx, frozen, j.req.Tree)
		if err != nil {
			return err
		}
		if j.sinceFrozen, err = freeze.Compare(ctx, diff); err != nil {
			return err
		}
	}
	strayed, err := j.strayed(ctx)
	if err != nil {
		return err
	}
	n := note{
		gate: gateIntegrity, tier: finding.TierIntegrity, required: true, took: time.Since(started),
		findings: slices.Concat(j.sinceFrozen.Findings, finding.Warnings(j.sinceBase.Findings), j.judgePaths(), strayed, j.warnOfEditedCommands(ctx)),
		coverage: []string{"Tests, their data, runner and linter settings, and the scripts of command gates were compared with the frozen ones."},
	}
	if changed := len(j.sinceBase.Permitted); changed > 0 {
		n.coverage = append(n.coverage, fmt.Sprintf("Changed with permission: %s.", plural.Count(changed, "frozen file")))
	}
	j.book.add(n)
	return errors.Join(j.checkMergeable(ctx), j.scan(ctx))
}

func (j *judgment) checkMergeable(ctx context.Context) error {
	started := time.Now()
	found, err := mergeable.Check(ctx, j.site.diff, func(change tree.Change) bool {
		role, _ := j.runner.roles.Of(change.Path)
		return role == lang.Fixture && change.Status == tree.Added || j.leave.File(change.Path)
	})
	for _, f := range found {
		if f.Rule == mergeable.RuleUnread {
			j.book.gap("%s could not be read, so nothing searched it", f.File)
		}
	}
	j.book.add(note{gate: gateMergeable, tier: finding.TierIntegrity, required: true, findings: found, took: time.Since(started), coverage: []string{
		"The change was searched for conflict markers, links out of the tree, local paths in manifests, names that differ only in case, and compiled programs.",
	}})
	return err
}

// judgePaths applies the rules that need only a changed file's name.
func (j *judgment) judgePaths() []finding.Finding {
	var found []finding.Finding
	for _, file := range j.site.diff.Paths() {
		role, _ := j.runner.roles.Of(file)
		if f, forbidden := forbiddenChange(j.req, file, role); forbidden {
			found = append(found, f)
		} else if j.outOfScope(file, role) {
			found = append(found, warning("out-of-scope", file, "this file is outside the declared scope", "Undo the change, unless the task needs it."))
		}
	}
	return found
}

func forbiddenChange(req Request, file string, role lang.Role) (finding.Finding, bool) {
	switch {
	case slices.ContainsFunc(req.Pinned, func(pinned string) bool { return pinned != "" && lang.Within(path.Clean(pinned), file) }):
		return blocker("pinned-file", file, "this file says what the task is, and only a person may change it",
			"Leave it as it is on the base. If it is wrong, answer that you are blocked."), true
	case req.Blueprint != nil && req.Blueprint.Kind == blueprint.Tests && role == lang.Product:
		return blocker("product-frozen", file, "the task is to add tests, so product code is frozen",
			"Leave it as it is on the base. Report a bug that you find; do not fix it, or write a test that expects it."), true
	}
	return finding.Finding{}, false
}

func (j *judgment) outOfScope(file string, role lang.Role) bool {
	if !lang.Within(j.runner.opts.Subdir, file) {
		return true
	}
	return len(j.plan.Scope) > 0 && !role.TestSide() && !j.inScope(file)
}

func (j *judgment) inScope(file string) bool {
	return slices.ContainsFunc(j.plan.Scope, func(pattern string) bool { return integrity.Matches(pattern, file) })
}

// strayed names the files that the tree changes and Within does not.
func (j *judgment) strayed(ctx context.Context) ([]finding.Finding, error) {
	if j.req.Within == "" {
		return nil, nil
	}
	within, err := j.runner.diff(ctx, j.runner.opts.Base, j.req.Within)
	if err != nil {
		return nil, err
	}
	allowed := within.Paths()
	slices.Sort(allowed)
	var found []finding.Finding
	for _, file := range j.site.diff.Paths() {
		if _, ok := slices.BinarySearch(allowed, file); !ok {
			found = append(found, outsideDiff(file))
		}
	}
	return found, nil
}

func outsideDiff(file string) finding.Finding {
	return blocker("outside-diff", file, "a refactor may change only the files that the reviewed work changed", "Leave this file as it was.")
}

func (j *judgment) scan(ctx context.Context) error {
	for _, language := range j.runner.roles {
		scanner, ok := language.(lang.Scanner)
		claims := func(file string) bool { return language.Role(file) != lang.Unclaimed }
		if !ok || !slices.ContainsFunc(j.site.diff.Paths(), claims) {
			continue
		}
		started := time.Now()
		found, err := scanner.Scan(ctx, j.site.diff)
		if err != nil {
			return fmt.Errorf("scan %s code: %w", language.Name(), err)
		}
		for i, f := range found {
			swap := f.Rule == lang.RuleDependencySwap
			if swap && j.plan.Kind == blueprint.Upgrade || (swap || f.Rule == lang.RuleFrozenFile) && j.leave.File(f.File) {
				found[i].Severity = finding.Warning
			}
		}
		j.book.add(note{
			gate: gateScan, tier: finding.TierIntegrity, required: true, findings: found, took: time.Since(started),
			coverage: []string{"Changed " + language.Name() + " code was scanned for signs of gaming. A scan can be evaded."},
		})
	}
	return nil
}
