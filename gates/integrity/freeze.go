package integrity

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/tree"
)

// Freeze says what is protected.
type Freeze struct {
	Roles Roles
	Leave Leave
	// Scripts are the files that gate commands run.
	Scripts map[string]bool
}

// Verdict is what a change did to the frozen files.
type Verdict struct {
	Findings []finding.Finding
	// Permitted lists the frozen files that changed with the blueprint's leave.
	Permitted []string
	// Edited lists the files in which frozen tests or data have grown or were edited, and seem to have lost nothing.
	Edited []string
	// Extended names the frozen units that gained statements or cases, or were edited.
	Extended map[string]bool
	// Successors has, by an edited unit's frozen name, the one that it has now.
	Successors map[string]string
	// Moved names the frozen units that are now in another folder.
	Moved map[string]bool
	// Parted warns of the tests among those whose old folder still has code. Refit runs them only in the new one.
	Parted []finding.Finding
	// Frozen names the frozen units of the changed files.
	Frozen map[string]bool
	// Undo takes back what was added to the test side, so that frozen tests can be run without its help.
	Undo []tree.Edit
	// NeedsRefit is whether Undo misses frozen tests, as they moved with their code or share a file with one
	// that may change, or takes back a change that the blueprint allows.
	NeedsRefit bool

	from *comparison
}

// LeaveHint ends the cure of a finding that permission would lift.
const LeaveHint = ` If the task needs this change, that needs permission: a line under "Test Changes" in the blueprint, or --allow.`

// Compare judges the way from the frozen tree to a later one.
func (f Freeze) Compare(ctx context.Context, diff lang.Diff) (Verdict, error) {
	c := &comparison{Freeze: f, diff: diff, settled: map[string]bool{}, vacated: map[string]bool{}}
	c.Extended, c.Moved, c.Frozen, c.from = map[string]bool{}, map[string]bool{}, map[string]bool{}, c
	c.Successors = map[string]string{}
	for _, change := range diff.Changes {
		if err := c.judge(ctx, change); err != nil {
			return Verdict{}, err
		}
	}
	if err := c.judgeUnits(ctx); err != nil {
		return Verdict{}, err
	}
	c.Permitted, c.Edited = slices.Compact(slices.Sorted(slices.Values(c.Permitted))), slices.Compact(slices.Sorted(slices.Values(c.Edited)))
	c.listUndo()
	return c.Verdict, nil
}

type comparison struct {
	Freeze
	Verdict
	diff lang.Diff
	// testCode are the changes that are compared unit by unit, and embedded their units outside test code, by tree.
	testCode []tree.Change
	embedded map[*lang.Snapshot]map[string][]lang.Unit
	// refitsProduct is whether a frozen test inside a product file has grown or was edited.
	refitsProduct bool
	// settled are the folders whose test side cannot be put back as it was, for an honest reason.
	settled map[string]bool
	// vacated are the folders that frozen units left, and those with a permitted change.
	vacated map[string]bool
	// addedFixtures holds the added fixtures by their sums, once one is looked for.
	addedFixtures map[[sha256.Size]byte][]string
	// moves are those of files that are frozen as a whole.
	moves []move
}

type move struct{ from, to string }

func (c *comparison) judge(ctx context.Context, change tree.Change) error {
	file := change.Path
	role, language := c.Roles.Of(file)
	switch {
	case (role == lang.TestCode || role == lang.Product || role == lang.Unclaimed) && !c.Scripts[file]:
		c.testCode = append(c.testCode, change)
	case c.Leave.File(file):
		c.permit(file)
	case role == lang.Manifest:
		return c.judgeManifest(ctx, change, language)
	case change.Status == tree.Added:
		c.judgeAdded(file, role)
	case change.Status == tree.Deleted && role == lang.Fixture:
		return c.judgeDeletedFixture(ctx, file)
	case change.Status == tree.Deleted:
		c.block("frozen-file", file, 0, "", "this file decides how the work is judged, and was deleted", "Restore it.")
	default:
		return c.judgeModified(ctx, file, role)
	}
	return nil
}

func (c *comparison) permit(file string) {
	c.Permitted = append(c.Permitted, file)
	c.vacated[home(file)] = true
}

func (c *comparison) settle(file string) { c.settled[home(file)] = true }

// home is the folder of the tests to which a file belongs.
func home(file string) string {
	folders := strings.Split(path.Dir(file), "/")
	if i := slices.IndexFunc(folders, func(f string) bool { return slices.Contains(fixtureFolders, f) }); i >= 0 {
		folders = folders[:i]
	}
	return path.Join(".", path.Join(folders...))
}

// Froze reports whether the frozen tree has a file.
func (v Verdict) Froze(file string) bool { return v.from.diff.From.Has(file) }

// Near reports whether a test's file lies where the blueprint let a frozen file change.
func (v Verdict) Near(testFile string) bool {
	return slices.ContainsFunc(v.Permitted, func(file string) bool { return home(file) == home(testFile) })
}

// Touched reports whether a test may rightly fare otherwise than it did, as it lies beside a permitted change or grown data.
func (v Verdict) Touched(testFile string) bool {
	return v.Near(testFile) || slices.ContainsFunc(v.Edited, func(file string) bool {
		role, _ := v.from.Roles.Of(file)
		return role == lang.Fixture && lang.Within(home(file), testFile) || file == testFile && v.Extended[""]
	})
}

func (c *comparison) block(rule, file string, line int, test, detail, cure string) {
	c.Findings = append(c.Findings, finding.Finding{
		Severity: finding.Blocker, Rule: rule, File: file, Line: line, Test: test, Detail: detail, Suggestion: cure + LeaveHint,
	})
}

func (c *comparison) warn(rule, file string, line int, detail, cure string) {
	c.Findings = append(c.Findings, finding.Finding{
		Severity: finding.Warning, Rule: rule, File: file, Line: line, Detail: detail, Suggestion: cure,
	})
}

func (c *comparison) judgeAdded(file string, role lang.Role) {
	stem := func(p string) string { return strings.TrimSuffix(path.Base(p), path.Ext(p)) }
	overrides := func(old string) bool {
		if stem(old) != stem(file) || !lang.Within(path.Dir(old), file) {
			return false
		}
		oldRole, _ := c.Roles.Of(old)
		return oldRole == lang.Settings
	}
	switch {
	case c.Scripts[file], role == lang.Settings && slices.ContainsFunc(c.diff.From.Files, overrides):
		c.block("frozen-file", file, 0, "", "this new file takes over from frozen settings", "Delete it.")
	case role == lang.Settings:
		c.warn("new-settings", file, 0, "the change adds settings for a test runner or linter", "Check that they weaken no check.")
	}
}

func (c *comparison) judgeModified(ctx context.Context, file string, role lang.Role) error {
	old, now, err := c.both(ctx, file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		c.block("frozen-file", file, 0, "", "this submodule of test data is frozen, and was changed", "Undo the change.")
	case err != nil:
		return err
	case bytes.Equal(old, now): // only its mode changed
	case c.Scripts[file] && onlyNewTargets(file, old, now):
	case c.Scripts[file]:
		c.block("frozen-file", file, firstDifference(old, now), "", "a gate's command runs this file, and it was changed", "Undo the change.")
	case role == lang.Fixture && hasGrown(lang.Clean(old), lang.Clean(now)):
		c.edit(file, firstDifference(old, now), "this test data has grown")
	case role == lang.Fixture:
		c.block("frozen-file", file, firstDifference(old, now), "", "this test data is frozen, and has lost or changed a line",
			"Undo the change, and make the code produce what it says. Adding to it is fine.")
	default:
		c.block("frozen-file", file, firstDifference(old, now), "", "these settings are frozen, and were changed", "Undo the change.")
	}
	return nil
}

func (c *comparison) both(ctx context.Context, file string) (old, now []byte, err error) {
	if old, err = c.diff.From.Read(ctx, file); err == nil {
		now, err = c.diff.To.Read(ctx, file)
	}
	return old, now, err
}

func firstDifference(old, now []byte) int {
	i := 0
	for i < len(old) && i < len(now) && old[i] == now[i] {
		i++
	}
	return 1 + bytes.Count(now[:i], []byte("\n"))
}

func (c *comparison) judgeDeletedFixture(ctx context.Context, file string) error {
	if c.addedFixtures == nil {
		c.addedFixtures = map[[sha256.Size]byte][]string{}
		for _, change := range c.diff.Changes {
			if role, _ := c.Roles.Of(change.Path); role == lang.Fixture && change.Status == tree.Added {
				content, err := c.diff.To.Read(ctx, change.Path)
				if err != nil && !errors.Is(err, fs.ErrNotExist) { // a submodule has no content
					return err
				}
				sum := sha256.Sum256(content)
				c.addedFixtures[sum] = append(c.addedFixtures[sum], change.Path)
			}
		}
	}
	content, err := c.diff.From.Read(ctx, file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	copies := c.addedFixtures[sha256.Sum256(content)]
	for _, moved := range copies {
		if path.Base(moved) == path.Base(file) { // under another name it could stand in for other data
			c.moves = append(c.moves, move{file, moved})
		}
	}
	if len(copies) == 0 {
		c.block("frozen-file", file, 0, "", "this test data is frozen, and was deleted", "Restore it.")
	}
	return nil
}

// judgeManifest holds a manifest to the sections that configure tests or linters.
func (c *comparison) judgeManifest(ctx context.Context, change tree.Change, language lang.Language) error {
	outliner, ok := language.(lang.Outliner)
	if !ok || change.Status != tree.Modified {
		return nil
	}
	old, now, err := c.both(ctx, change.Path)
	if err != nil {
		return err
	}
	frozen, _ := outliner.Outline(change.Path, old)
	current, _ := outliner.Outline(change.Path, now)
	for _, unit := range frozen {
		same := func(u lang.Unit) bool { return u.Name == unit.Name && slices.Equal(u.Atoms, unit.Atoms) }
		if !slices.ContainsFunc(current, same) {
			c.block("frozen-file", change.Path, unit.Line, "", fmt.Sprintf("the setting %s is frozen, and was changed", unit.Name), "Undo the change.")
		}
	}
	return nil
}

// mayStay reports whether the blueprint allows a file's change. A test that may change may need new data.
func (c *comparison) mayStay(file string, role lang.Role) bool {
	return c.Leave.File(file) || role == lang.Fixture && c.Near(file) && !c.diff.From.Has(file)
}

// leftOut reports whether a file cannot be put back as a whole.
func (c *comparison) leftOut(file string) bool {
	_, permitted := slices.BinarySearch(c.Permitted, file)
	return permitted || c.settled[home(file)]
}

func (c *comparison) listUndo() {
	c.NeedsRefit = c.NeedsRefit || c.refitsProduct
	for _, change := range c.diff.Changes {
		switch role, _ := c.Roles.Of(change.Path); {
		case !role.TestSide() || c.mayStay(change.Path, role):
		case c.leftOut(change.Path):
			c.NeedsRefit = true
		default:
			c.Undo = append(c.Undo, tree.Edit{Path: change.Path, From: c.diff.From.ID})
		}
	}
}
