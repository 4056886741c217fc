package integrity

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/tree"
)

var word = regexp.MustCompile(`[\pL\pN_$]+`)

// Refit is Undo for frozen tests whose files cannot simply be put back. Each keeps its place in the tree, and gets
// its frozen text. Of the new test code there stays only what test doubles have gained, what the blueprint allows,
// and what those two need. complaints is what the compiler has said of earlier attempts.
func (v Verdict) Refit(ctx context.Context, complaints string) ([]tree.Edit, error) {
	c := v.from
	var edits []tree.Edit
	byLanguage := map[string]*refit{}
	var refits []*refit
	for _, change := range c.diff.Changes {
		role, language := c.Roles.Of(change.Path)
		if refitter, ok := language.(lang.Refitter); ok && (role == lang.TestCode || c.refitsProduct && c.isInline(change.Path)) {
			if byLanguage[language.Name()] == nil {
				r := &refit{comparison: c, language: language, cut: refitter.Parts, missed: word.FindAllString(complaints, -1)}
				byLanguage[language.Name()], refits = r, append(refits, r)
			}
			byLanguage[language.Name()].changed = append(byLanguage[language.Name()].changed, change.Path)
		} else if role.TestSide() && !c.mayStay(change.Path, role) {
			more, err := c.putBack(ctx, change)
			if err != nil {
				return nil, err
			}
			edits = append(edits, more...)
		}
	}
	for _, r := range refits {
		if err := r.read(ctx); err != nil {
			return nil, err
		}
		edits = append(edits, r.edits()...)
	}
	return edits, nil
}

// putBack undoes the change to a file that is frozen as a whole, but leaves it where it has moved to.
func (c *comparison) putBack(ctx context.Context, change tree.Change) ([]tree.Edit, error) {
	for _, move := range c.moves {
		switch change.Path {
		case move.from:
			if change.Status == tree.Deleted {
				return nil, nil
			}
		case move.to:
			content, err := c.diff.From.Read(ctx, move.from)
			return []tree.Edit{{Path: move.to, Content: content}}, err
		}
	}
	return []tree.Edit{{Path: change.Path, From: c.diff.From.ID}}, nil
}

// refit is Refit for the test code of one language.
type refit struct {
	*comparison
	language lang.Language
	cut      func(path, text string) ([]lang.Part, bool)
	// missed are the words of the compiler's complaints.
	missed  []string
	changed []string

	// frozen and current are the two sides of the changed files.
	frozen, current []*piece
	// frozenUses and declared hold, by folder, the names that frozen code mentions and those that test code declares.
	frozenUses, declared map[[2]string]bool
	// needed holds the names that the new code which stays mentions.
	needed map[string]bool
}

// read cuts the changed files, and notes the names in the test code beside them.
func (r *refit) read(ctx context.Context) error {
	r.frozenUses, r.declared, r.needed = map[[2]string]bool{}, map[[2]string]bool{}, map[string]bool{}
	var dirs []string
	for _, file := range r.changed {
		frozen, parsed, err := r.open(ctx, r.diff.From, file)
		if err != nil {
			return err
		}
		current, _, err := r.open(ctx, r.diff.To, file)
		if err != nil {
			return err
		}
		if dirs = append(dirs, path.Dir(file)); r.Leave.File(file) || !parsed { // nothing that does not parse can have passed
			for _, p := range current.inner {
				r.keep(p)
			}
			continue
		}
		r.frozen, r.current = append(r.frozen, frozen), append(r.current, current)
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		for _, file := range r.diff.To.Under(dir) {
			if path.Dir(file) != dir || slices.Contains(r.changed, file) || r.language.Role(file) != lang.TestCode {
				continue
			}
			unchanged, _, err := r.open(ctx, r.diff.From, file)
			if err != nil {
				return err
			}
			for _, p := range unchanged.inner {
				r.noteFrozen(dir, p)
			}
		}
	}
	return nil
}

// open returns a file as a piece, which is empty if the tree lacks it.
func (r *refit) open(ctx context.Context, snapshot *lang.Snapshot, file string) (whole *piece, parsed bool, err error) {
	if !snapshot.Has(file) {
		return &piece{file: file}, true, nil
	}
	content, err := snapshot.Read(ctx, file)
	text := lang.Clean(content)
	parts, parsed := r.cut(file, text)
	return newPiece(file, text, lang.Part{End: len(text), Parts: parts}), parsed, err
}

func (r *refit) allowed(p *piece) bool {
	return p.Name != "" && r.Leave.Test(lang.Test{Suite: path.Dir(p.file), Name: p.Name, File: p.file})
}

func (r *refit) noteFrozen(dir string, p *piece) {
	for _, name := range p.Declares {
		r.declared[[2]string{dir, name}] = true
	}
	if !p.Import && !r.allowed(p) {
		for _, name := range p.Uses {
			r.frozenUses[[2]string{dir, name}] = true
		}
	}
}

func (r *refit) edits() []tree.Edit {
	frozen, current := declarations(r.frozen...), declarations(r.current...)
	pair(frozen, current)
	for _, p := range current {
		// A file that is split in two may need a helper in both.
		if i := slices.IndexFunc(frozen, p.sameText); p.twin == nil && i >= 0 && len(p.Declares) > 0 && !r.diff.From.Has(p.file) {
			p.twin = frozen[i]
		}
		if p.twin != nil {
			r.noteFrozen(path.Dir(p.file), p.twin)
		}
	}
	added := r.additions(current)
	for _, file := range r.current {
		added = append(added, slices.DeleteFunc(slices.Clone(file.inner), func(p *piece) bool { return !p.Import })...)
	}
	r.choose(added)
	var edits []tree.Edit
	for i, file := range r.current {
		lost := slices.DeleteFunc(declarations(r.frozen[i]), func(p *piece) bool { return p.twin != nil || r.allowed(p) })
		empty := len(declarations(file)) > 0 && !slices.ContainsFunc(declarations(file), func(p *piece) bool { return p.twin != nil || p.kept })
		if !r.isInline(file.file) && (len(lost) > 0 || empty && !r.diff.From.Has(file.file)) {
			edits = append(edits, tree.Edit{Path: file.file, From: r.diff.From.ID})
		} else if text := r.write(file, lost); text != file.source && r.diff.To.Has(file.file) {
			edits = append(edits, tree.Edit{Path: file.file, Content: []byte(text)})
		}
	}
	return edits
}

// additions keeps the pieces that the blueprint allows, and lists the other new ones at any depth.
func (r *refit) additions(pieces []*piece) []*piece {
	var added []*piece
	for _, p := range pieces {
		switch {
		case r.allowed(p):
			r.keep(p)
		case p.twin == nil:
			added = append(added, p)
		default:
			pair(p.twin.inner, p.inner)
			added = append(added, r.additions(p.inner)...)
		}
	}
	return added
}

// choose keeps what allowed code needs, and then the new members of test doubles with what they need.
func (r *refit) choose(added []*piece) {
	for _, doubles := range []bool{false, true} {
		for more := true; more; {
			more = false
			for _, p := range added {
				if !p.kept && r.wanted(p, doubles) {
					r.keep(p)
					more = true
				}
			}
		}
	}
}

func (r *refit) wanted(p *piece, doubles bool) bool {
	dir := path.Dir(p.file)
	shadows := slices.ContainsFunc(p.Shadows, func(name string) bool { return r.frozenUses[[2]string{dir, name}] })
	switch {
	case p.Import: // it leads to a module, or to a helper under another name
		return slices.ContainsFunc(slices.Collect(maps.Keys(p.Binds)), func(name string) bool { return r.needed[name] })
	case doubles && p.Eager:
		return false
	case p.Member && (p.Of == "" || r.declared[[2]string{dir, p.Of}]):
		// It might override a method that a frozen test calls, unless the compiler says that it is missing.
		return doubles && (!shadows || slices.ContainsFunc(p.Declares, func(name string) bool { return slices.Contains(r.missed, name) }))
	case p.Of != "" && !r.needed[p.Of] && !r.frozenUses[[2]string{dir, p.Of}]:
		return false
	}
	return !shadows && slices.ContainsFunc(p.Declares, func(name string) bool { return r.needed[name] || r.needed["."+name] })
}

func (r *refit) keep(p *piece) {
	p.kept = true
	for _, name := range p.Uses {
		r.needed[name] = true
	}
	for _, name := range p.Declares {
		r.declared[[2]string{path.Dir(p.file), name}] = true
	}
}
