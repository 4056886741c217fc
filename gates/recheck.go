package gates

import (
	"context"
	"slices"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/recipe"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/tree"
)

// recheck runs the project's own test commands as the base has them, if the change edits what only they read.
// passed is the tree's own visit.
func (c *confirmation) recheck(ctx context.Context, passed visit) error {
	var commands []string
	var edited []tree.Edit
	for _, st := range c.before {
		if !runsTests([]step{st}) || !passed.passed(st.name()) {
			continue
		}
		if c.editsRecipe(ctx, st) {
			edited = append(edited, tree.Edit{Path: st.Source, From: c.runner.opts.Base})
		} else if st.OnlyTests() || c.site.standsIn(st) { // the frozen tests' own run has done the same
			continue
		}
		commands = append(commands, st.name())
	}
	if len(commands) == 0 {
		return nil
	}
	freeze, _, err := c.runner.freeze(ctx, c.req)
	if err != nil {
		return err
	}
	verdict, err := freeze.Compare(ctx, c.site.diff)
	if err != nil {
		return err
	}
	var rest []tree.Edit
	for _, edit := range verdict.Undo {
		if verdict.Froze(edit.Path) && c.onlyCommandsRun(edit.Path) {
			edited = append(edited, edit)
		} else {
			rest = append(rest, edit)
		}
	}
	if len(edited) == 0 {
		return nil
	}
	return c.judgeRecheck(ctx, commands, edited, rest)
}

// editsRecipe reports whether the change edits the file that defines a command, and has no evident need to. The base's
// recipe may well not build a change that adds or removes a file.
func (c *confirmation) editsRecipe(ctx context.Context, st step) bool {
	role, _ := c.runner.roles.Of(st.Source)
	return c.alters(ctx, st) && role == lang.Unclaimed && !c.leave.File(st.Source) && slices.Contains(c.site.diff.Paths(), st.Source) &&
		!slices.ContainsFunc(c.site.diff.Changes, func(change tree.Change) bool { return change.Status != tree.Modified })
}

// alters reports whether the change alters what one of the base's commands runs. A stand-in's recipe may be a program,
// of which any line could.
func (j *judgment) alters(ctx context.Context, st step) bool {
	changed := j.site.diff.Paths()
	role, _ := j.runner.roles.Of(st.Source)
	return len(changed) > 0 && recipe.Follow(ctx, j.site.diff.To, st.Command).Text != st.Text ||
		j.site.standsIn(st) && role == lang.Unclaimed && slices.Contains(changed, st.Source)
}

// onlyCommandsRun reports whether a file is test code that the warm gates were not seen to run.
func (c *confirmation) onlyCommandsRun(file string) bool {
	role, _ := c.runner.roles.Of(file)
	return role == lang.TestCode && !c.site.onlyStandInRuns(file) && !slices.ContainsFunc(c.base.Tests, func(test lang.Test) bool {
		return test.File == file && test.Status != lang.Skipped && test.Status != lang.Unreported
	})
}

// judgeRecheck blocks if a command fails twice with the edited files put back. The rest of the later test code must go
// too, so a failure that comes from that alone, such as a floor for coverage, is only named.
func (c *confirmation) judgeRecheck(ctx context.Context, commands []string, edited, rest []tree.Edit) error {
	var files []string
	for _, edit := range edited {
		files = append(files, edit.Path)
	}
	var last visit
	for range 2 {
		var err error
		if last, err = c.visitVariant(ctx, slices.Concat(edited, rest), commands); err != nil {
			return err
		}
		if commands = slices.DeleteFunc(commands, last.passed); len(commands) == 0 {
			return nil
		}
	}
	var control visit
	if len(rest) > 0 {
		var err error
		if control, err = c.visitVariant(ctx, rest, commands); err != nil {
			return err
		}
	}
	for _, name := range commands {
		failures := last[name].Failures
		if len(failures) == 0 || len(control[name].Failures) > 0 && sameEnding(control[name].Failures[0], failures[0]) {
			c.book.gap("%s could not be tried with %s put back", name, some(files))
			continue
		}
		n := note{gate: gateCleanRoom, tier: finding.TierDeep, required: true}
		for _, file := range files {
			f := unaided(failures[0])
			f.File, f.Line = file, 0
			n.findings = append(n.findings, f)
		}
		c.book.add(n)
		c.report.NeedLeave = files
	}
	return nil
}

func (c *confirmation) visitVariant(ctx context.Context, edits []tree.Edit, commands []string) (visit, error) {
	id, err := c.runner.opts.Trees.Compose(ctx, c.req.Tree, edits)
	if err != nil {
		return nil, err
	}
	variant, err := c.runner.site(ctx, id, c.base)
	if err != nil {
		return nil, err
	}
	return c.runner.visit(ctx, variant, c.before, commands)
}
