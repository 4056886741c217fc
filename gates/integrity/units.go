package integrity

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/tree"
)

// placed is a unit and its file.
type placed struct {
	lang.Unit
	file string
	// taken is set for a unit that stands for a frozen one, and edited for a frozen one that is to be judged by what it has lost.
	taken, edited bool
	split         []string
}

// Outline divides test code into units. It returns false if the file does not parse.
func (r Roles) Outline(file string, content []byte) ([]lang.Unit, bool) {
	_, language := r.Of(file)
	if outliner, ok := language.(lang.Outliner); ok {
		return outliner.Outline(file, content)
	}
	var whole lang.Unit
	for line := range strings.Lines(string(content)) {
		if line = strings.TrimRight(line, " \t\r\n"); line != "" {
			whole.Atoms = append(whole.Atoms, line)
		}
	}
	return []lang.Unit{whole}, true
}

// judgeUnits looks for every frozen unit in the changed test code, wherever it may have moved.
func (c *comparison) judgeUnits(ctx context.Context) error {
	c.findEmbedded(ctx)
	if !slices.ContainsFunc(c.testCode, func(change tree.Change) bool { return change.Status != tree.Added }) {
		return nil
	}
	current := map[string][]*placed{}
	var before, after []*placed
	unparsed := map[string]bool{}
	for _, change := range c.testCode {
		units, ok, err := c.outline(ctx, c.diff.To, change.Path)
		if err != nil {
			return err
		}
		unparsed[change.Path] = !ok
		for _, unit := range units {
			p := &placed{Unit: unit, file: change.Path}
			current[key(unit)], after = append(current[key(unit)], p), append(after, p)
		}
	}
	for _, change := range c.testCode {
		frozen, ok, err := c.outline(ctx, c.diff.From, change.Path)
		switch {
		case err != nil:
			return err
		case change.Status == tree.Added:
		case c.Leave.File(change.Path):
			c.permit(change.Path)
		case !ok: // nothing that does not parse can have passed
			c.settle(change.Path)
		case unparsed[change.Path]:
			c.block("frozen-test", change.Path, 0, "", "this file holds frozen tests, and no longer parses", "Fix its syntax, or restore it.")
		default:
			before = append(before, c.judgeFile(change.Path, frozen, current)...)
		}
	}
	c.judgeEdits(before, after)
	return nil
}

// key is what a unit is looked for by.
func key(unit lang.Unit) string {
	if unit.Example {
		return ">>>"
	}
	return unit.Name
}

// findEmbedded reads the tests outside test code, and passes over the other files that hold none.
func (c *comparison) findEmbedded(ctx context.Context) {
	var paths []string
	for _, change := range c.testCode {
		paths = append(paths, change.Path)
	}
	c.embedded = map[*lang.Snapshot]map[string][]lang.Unit{c.diff.From: {}, c.diff.To: {}}
	for _, language := range c.Roles {
		if embedder, ok := language.(lang.Embedder); ok {
			for snapshot, byFile := range c.embedded {
				for file, units := range embedder.Embedded(ctx, snapshot, paths) {
					byFile[file] = append(byFile[file], units...)
				}
			}
		}
	}
	c.testCode = slices.DeleteFunc(c.testCode, func(change tree.Change) bool {
		role, _ := c.Roles.Of(change.Path)
		return role != lang.TestCode && len(c.embedded[c.diff.From][change.Path])+len(c.embedded[c.diff.To][change.Path]) == 0
	})
}

// isInline reports whether a product file has or had tests that Refit can put back among its new code.
func (c *comparison) isInline(file string) bool {
	role, language := c.Roles.Of(file)
	_, refits := language.(lang.Refitter)
	return refits && role == lang.Product && slices.ContainsFunc(slices.Concat(c.embedded[c.diff.From][file], c.embedded[c.diff.To][file]),
		func(unit lang.Unit) bool { return !unit.Example })
}

func (c *comparison) outline(ctx context.Context, snapshot *lang.Snapshot, file string) ([]lang.Unit, bool, error) {
	embedded := c.embedded[snapshot][file]
	if role, _ := c.Roles.Of(file); role != lang.TestCode || !snapshot.Has(file) {
		return embedded, true, nil
	}
	content, err := snapshot.Read(ctx, file)
	if err != nil {
		return nil, false, err
	}
	units, ok := c.Roles.Outline(file, content)
	return append(units, embedded...), ok, nil
}

func (c *comparison) judgeFile(file string, frozen []lang.Unit, current map[string][]*placed) (units []*placed) {
	intact := true
	for _, unit := range frozen {
		if p := (&placed{Unit: unit, file: file}); !unit.Import {
			units, intact = append(units, p), c.judgeUnit(p, current[key(unit)]) && intact
		}
	}
	// Intact code needs what it imported, so an import can only have gone by a swap or with its folder.
	for _, unit := range frozen {
		if !intact || !unit.Import || slices.ContainsFunc(current[unit.Name], func(p *placed) bool { return p.Import }) {
			continue
		}
		if c.folderMoved(unit.Name) {
			c.settle(file)
		} else if c.vacated[path.Dir(file)] { // it may have left with the code that used it
			continue
		} else if c.diff.To.Has(file) {
			c.edit(file, unit.Line, "frozen tests no longer import "+unit.Name)
		}
	}
	return units
}

// judgeUnit reports whether the frozen unit is still there, with at most additions.
func (c *comparison) judgeUnit(old *placed, candidates []*placed) bool {
	file, unit := old.file, old.Unit
	allowed := unit.Name != "" && c.Leave.Test(lang.Test{Suite: path.Dir(file), Name: unit.Name, File: file})
	if !unit.Example {
		c.Frozen[unit.Name] = true
	}
	if found := bestMatch(file, unit, candidates); found != nil {
		found.taken = true
		c.follow(old, found)
		if len(found.Atoms) > len(unit.Atoms) {
			c.Extended[unit.Name], c.NeedsRefit, c.Edited = true, c.NeedsRefit || allowed, append(c.Edited, found.file)
			c.refitsProduct = c.refitsProduct || c.isInline(file)
		}
		if found.Exits > unit.Exits {
			c.warn("early-exit", found.file, found.Line, unit.Name+" is frozen, and has gained a way to end early",
				"Check that its old assertions still run.")
		}
		return true
	}
	switch role, _ := c.Roles.Of(file); {
	case allowed:
		c.permit(file)
	case unit.Example:
		c.block("frozen-test", file, unit.Line, unit.Name,
			fmt.Sprintf("this example is run as a test, so it is frozen, and it was changed or removed: it had `%s`", unit.Atoms[0]),
			"Restore it, and make the code pass it as it was. Adding examples after it is fine.")
	case role == lang.TestCode:
		old.edited = true
	case c.isInline(file) && c.diff.To.Has(file):
		old.edited, c.refitsProduct = true, true
	default: // it has no place to be put back in, so it could not be run as it was
		c.block("frozen-test", file, unit.Line, unit.Name, unit.Name+" is frozen, and was changed or removed",
			"Undo the change, and make the code pass the test as it was. Adding tests and cases is fine.")
	}
	return false
}

// follow notes where a frozen unit has moved to, if it has.
func (c *comparison) follow(old, now *placed) {
	if old.Name == "" && now.file != old.file {
		c.moves = append(c.moves, move{old.file, now.file})
	}
	if old.Example && now.file != old.file {
		c.Moved[old.Name] = true
	} else if path.Dir(now.file) != path.Dir(old.file) {
		c.Moved[old.Name], c.vacated[path.Dir(old.file)] = true, true
		if c.emptied(path.Dir(old.file)) { // the tests went with their code
			c.settle(old.file)
			c.settle(now.file)
		} else if old.Name != "" {
			c.Parted = append(c.Parted, finding.Finding{
				Severity: finding.Warning, Rule: "moved-test", File: now.file, Line: now.Line,
				Detail:     old.Name + " is frozen, and was run here, but not in " + old.file + ", where it was",
				Suggestion: "Check that the code which it tests has moved with it, and is no copy.",
			})
		}
	}
}

// bestMatch prefers the unit's own file, then its folder.
func bestMatch(file string, unit lang.Unit, candidates []*placed) *placed {
	for _, near := range []func(string) bool{
		func(other string) bool { return other == file },
		func(other string) bool { return path.Dir(other) == path.Dir(file) },
		func(string) bool { return true },
	} {
		for _, candidate := range candidates {
			if !candidate.taken && !candidate.Import && near(candidate.file) && matched(unit.Atoms, candidate.Atoms) == len(unit.Atoms) {
				return candidate
			}
		}
	}
	return nil
}

// matched counts how many of the frozen atoms, from the first on, appear in order among the current.
func matched(frozen, current []string) int {
	n := 0
	for _, atom := range current {
		if n < len(frozen) && atom == frozen[n] {
			n++
		}
	}
	return n
}

// folderMoved reports whether an import names a folder of the repository whose code has all gone.
func (c *comparison) folderMoved(imported string) bool {
	return slices.ContainsFunc(c.diff.Changes, func(change tree.Change) bool {
		dir := path.Dir(change.Path)
		return change.Status == tree.Deleted && path.Base(dir) == path.Base(imported) && c.emptied(dir)
	})
}

// emptied reports whether a folder had product code of its own, and has none now.
func (c *comparison) emptied(dir string) bool {
	isProduct := func(file string) bool {
		if path.Dir(file) != dir {
			return false
		}
		role, _ := c.Roles.Of(file)
		return role == lang.Product
	}
	return slices.ContainsFunc(c.diff.From.Under(dir), isProduct) && !slices.ContainsFunc(c.diff.To.Under(dir), isProduct)
}
