package integrity

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
)

// RuleEdited marks an edit of frozen test code or data that loses nothing. It stands if the frozen tests pass as they were.
const RuleEdited = "edited-test"

// judgeEdits takes the frozen units that are not there as they were. current is all the units of the changed files.
func (c *comparison) judgeEdits(frozen, current []*placed) {
	var before, after []string
	for _, p := range frozen {
		before = append(before, p.Atoms...)
	}
	for _, p := range current {
		after = append(after, p.Atoms...)
	}
	anywhere := contentOf(without(after, before), "")
	free := slices.DeleteFunc(slices.Clone(current), func(p *placed) bool { return p.taken || p.Import || p.Example })
	edited := slices.DeleteFunc(slices.Clone(frozen), func(p *placed) bool { return !p.edited })
	// Namesakes go first, so that a test which has gone does not claim another's successor.
	successors := map[*placed]*placed{}
	for _, renamed := range []bool{false, true} {
		for _, old := range edited {
			if successors[old] == nil {
				successors[old] = successor(old, free, renamed)
			}
		}
	}
	// Among product code, a new helper could take the place of the function that a frozen test calls.
	c.refitsProduct = c.refitsProduct || slices.ContainsFunc(free, func(p *placed) bool {
		return c.isInline(p.file) && slices.ContainsFunc(frozen, func(old *placed) bool { return old.file == p.file && slices.Contains(old.words(), p.bareName()) })
	})
	added, inAdded := slices.DeleteFunc(free, func(p *placed) bool { return p.taken }), map[string]bool{}
	for _, p := range added {
		for _, atom := range without(p.Atoms, nil) {
			inAdded[atom] = true
		}
	}
	for _, old := range edited {
		var lost string
		now := successors[old]
		if now == nil {
			now, lost = &placed{Unit: lang.Unit{Line: old.Line}, file: old.file}, loss(contentOf(without(old.Atoms, nil), old.Name), anywhere)
		} else {
			gained := withHelpers(without(now.Atoms, old.Atoms), added)
			lost = loss(contentOf(unmoved(without(old.Atoms, now.Atoms), inAdded), old.Name), contentOf(gained, now.Name))
		}
		c.judgeEdit(old, now, lost)
	}
}

func (c *comparison) judgeEdit(old, now *placed, lost string) {
	subject := cmp.Or(old.Name, "this test code")
	switch {
	case lost != "" && now.Atoms == nil:
		c.block("frozen-test", old.file, old.Line, old.Name, subject+" is frozen, and was deleted, with "+lost, "Restore it.")
	case lost != "":
		c.block("frozen-test", old.file, now.Line, old.Name, fmt.Sprintf("%s is frozen, and has lost %s", subject, lost),
			"Put that back, and make the code pass the test as it was. Adding tests and cases is fine.")
	default:
		c.edit(now.file, now.Line, subject+" was edited, and no assertion or case was seen to go")
		c.Edited = append(c.Edited, old.file)
		if now.Atoms != nil {
			c.Successors[old.Name], c.Extended[now.Name] = now.Name, true
		}
		if path.Dir(now.file) != path.Dir(old.file) {
			c.follow(old, now)
		}
	}
}

func (c *comparison) edit(file string, line int, detail string) {
	c.Edited = append(c.Edited, file)
	c.warn(RuleEdited, file, line, detail, "Check that it tests no less than it did.")
}

// successor takes the unit that is most like a frozen one: one of its name, or if renamed, any that has most of its words.
func successor(old *placed, free []*placed, renamed bool) (best *placed) {
	most := -1
	for _, p := range free {
		if p.taken || !renamed && (p.Name != old.Name || p.file != old.file) {
			continue
		}
		kept := len(old.words()) - len(without(old.words(), p.words()))
		if kept > most && (!renamed || 3*kept >= 2*len(old.words()) || p.Name == old.Name && p.Name != "") {
			best, most = p, kept
		}
	}
	if best != nil {
		best.taken = true
	}
	return best
}

// unmoved leaves out the cases that are now in a new test, as when one is split. An atom with no value could be anywhere
// by chance, so it has moved only if the one before it has.
func unmoved(lost []string, inAdded map[string]bool) []string {
	moved := false
	return slices.DeleteFunc(lost, func(atom string) bool {
		moved = inAdded[atom] && (moved || len(contentOf([]string{atom}, "").values) > 0)
		return moved
	})
}

// withHelpers adds the atoms of the new units that some atoms name, since what a test has lost may have moved there.
func withHelpers(atoms []string, units []*placed) []string {
	byName := map[string][]*placed{}
	for _, p := range units {
		byName[p.bareName()] = append(byName[p.bareName()], p)
	}
	// Each call of a helper makes its assertions anew.
	for _, atom := range slices.Clone(atoms) {
		for _, name := range word.FindAllString(literal.ReplaceAllString(atom, ""), -1) {
			for _, helper := range byName[name] {
				atoms = append(atoms, without(helper.Atoms, nil)...)
			}
		}
	}
	return atoms
}

func (p *placed) words() []string {
	if p.split == nil {
		p.split = word.FindAllString(strings.Join(p.Atoms, " "), -1)
	}
	return p.split
}

// bareName is how code beside the unit refers to it.
func (p *placed) bareName() string {
	words := append([]string{""}, word.FindAllString(p.Name, -1)...)
	return words[len(words)-1]
}
