package integrity

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
)

// piece is a part of a file, or all of it.
type piece struct {
	lang.Part
	file, source string
	inner        []*piece
	// twin is the same piece in the other tree.
	twin *piece
	// kept is whether it is run as the later tree has it.
	kept bool
}

func newPiece(file, source string, part lang.Part) *piece {
	p := &piece{Part: part, file: file, source: source}
	for _, inner := range part.Parts {
		p.inner = append(p.inner, newPiece(file, source, inner))
	}
	return p
}

func (p *piece) text() string { return p.source[p.Start:p.End] }

func (p *piece) sameText(other *piece) bool { return p.text() == other.text() }

// declarations lists the pieces of files, other than imports.
func declarations(files ...*piece) []*piece {
	var all []*piece
	for _, file := range files {
		all = append(all, file.inner...)
	}
	return slices.DeleteFunc(all, func(p *piece) bool { return p.Import })
}

// pair makes twins of namesakes, the most alike first. A wrong pair does no harm: the frozen text runs either way.
func pair(frozen, current []*piece) {
	named := map[string][]*piece{}
	for _, p := range current {
		named[p.Name] = append(named[p.Name], p)
	}
	for _, alike := range []func(a, b *piece) bool{
		func(a, b *piece) bool { return a.file == b.file && a.sameText(b) },
		func(a, b *piece) bool { return a.file == b.file },
		func(a, b *piece) bool { return path.Dir(a.file) == path.Dir(b.file) },
		(*piece).sameText,
		func(a, b *piece) bool { return path.Base(a.file) == path.Base(b.file) },
		func(_, _ *piece) bool { return true },
	} {
		for _, old := range frozen {
			for _, now := range named[old.Name] {
				if old.twin == nil && now.twin == nil && alike(old, now) {
					old.twin, now.twin = now, old
				}
			}
		}
	}
}

// splice replaces the source from start to end.
type splice struct {
	start, end int
	text       string
}

func (p *piece) spliced(splices []splice) string {
	slices.SortStableFunc(splices, func(a, b splice) int { return a.start + a.end - b.start - b.end })
	var text strings.Builder
	at := p.Start
	for _, s := range splices {
		text.WriteString(p.source[at:s.start] + s.text)
		at = s.end
	}
	return text.String() + p.source[at:p.End]
}

// write is a file of the later tree, as it is to be run. The frozen pieces that it has lost go at its end.
func (r *refit) write(file *piece, lost []*piece) string {
	var splices []splice
	before, after := map[string]bool{}, map[string]bool{}
	for _, p := range declarations(file) {
		splices = append(splices, splice{p.Start, p.End, r.render(p, after)})
		mention(before, p)
	}
	for _, p := range lost {
		splices = append(splices, splice{file.End, file.End, "\n" + p.text() + "\n"})
		mention(after, p)
	}
	unused := func(name string) bool { return before[name] && !after[name] }
	for _, p := range file.inner {
		if p.Import {
			splices = append(splices, splice{p.Start, p.End, r.renderImport(file, p, unused)})
		}
	}
	return file.spliced(splices)
}

// renderImport leaves out the names that went with the code which used them, as they may no longer exist.
func (r *refit) renderImport(file, p *piece, unused func(name string) bool) string {
	names := slices.Collect(maps.Keys(p.Binds))
	var entries []string
	for _, entry := range p.inner {
		if !unused(entry.Name) {
			entries = append(entries, entry.text())
		}
	}
	switch {
	case slices.ContainsFunc(names, func(name string) bool { return r.rebinds(file, p, name) }):
		return p.Stub
	case len(names) > 0 && len(entries) == 0 && len(slices.DeleteFunc(names, unused)) == 0:
		return p.Stub
	case len(entries) < len(p.inner):
		return p.spliced([]splice{{p.inner[0].Start, p.inner[len(p.inner)-1].End, strings.Join(entries, ", ")}})
	}
	return p.text()
}

func mention(uses map[string]bool, p *piece) {
	for _, name := range p.Uses {
		uses[name] = true
	}
}

// render is a piece of the later tree as it is to be run. It adds the names in that to uses.
func (r *refit) render(p *piece, uses map[string]bool) string {
	if p.kept {
		mention(uses, p)
		return p.text()
	}
	frozen := p.twin
	if frozen == nil {
		return p.Stub
	}
	mention(uses, frozen)
	var splices []splice
	for _, old := range frozen.inner {
		if old.twin != nil {
			splices = append(splices, splice{old.Start, old.End, r.render(old.twin, uses)})
		} else if r.allowed(old) {
			splices = append(splices, splice{old.Start, old.End, old.Stub})
		}
	}
	for _, added := range p.inner {
		if added.twin == nil && added.kept && frozen.Insert > 0 {
			splices = append(splices, splice{frozen.Insert, frozen.Insert, "\n" + r.render(added, uses) + frozen.Separator + "\n"})
		}
	}
	return frozen.spliced(splices)
}

// rebinds reports whether an import gives frozen code something else under a name.
func (r *refit) rebinds(file, imported *piece, name string) bool {
	if name != lang.Unnamed && !r.frozenUses[[2]string{path.Dir(file.file), name}] {
		return false
	}
	var was []string
	for _, frozen := range r.frozen {
		for _, p := range frozen.inner {
			if target, ok := p.Binds[name]; ok {
				was = append(was, target)
			}
		}
	}
	if slices.Contains(was, imported.Binds[name]) {
		return false
	}
	// A name that the file did not mention is there for its new code alone.
	if i := slices.IndexFunc(r.frozen, func(f *piece) bool { return f.file == file.file }); name != lang.Unnamed &&
		!slices.ContainsFunc(slices.Concat(r.frozen[i].inner, twins(file.inner)), func(p *piece) bool { return slices.Contains(p.Uses, name) }) {
		return false
	}
	gone := func(target string) bool {
		return !slices.ContainsFunc(file.inner, func(p *piece) bool { return slices.Contains(slices.Collect(maps.Values(p.Binds)), target) })
	}
	// Where files have moved or may change, an import may follow its code.
	follows := r.leftOut(file.file) || !r.diff.From.Has(file.file)
	return !follows || !slices.ContainsFunc(was, gone)
}

func twins(pieces []*piece) []*piece {
	var all []*piece
	for _, p := range pieces {
		if p.twin != nil {
			all = append(all, p.twin)
		}
	}
	return all
}
