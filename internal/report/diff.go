package report

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/dualring/dualring/internal/finding"
)

// A page stays quick to open whatever the size of the change. It says what it leaves out.
const (
	mostLines     = 6000
	mostFileLines = 1500
	mostFiles     = 500
	longestLine   = 600
)

// Diff is a change, ready to show.
type Diff struct {
	Files                 []File
	Added, Deleted, Total int
}

// File is one file's change.
type File struct {
	Name, Note     string
	Added, Deleted int
	Lines          []Line
	// Hidden counts the lines that are not shown, and Findings are those on none that is.
	Hidden   int
	Findings []finding.Finding
}

// Line is one line of a change, with the findings on it.
type Line struct {
	// Class is add, del, same or gap.
	Class, Text string
	Number      int
	Findings    []finding.Finding
}

func readDiff(patch io.Reader, findings []finding.Finding) (Diff, error) {
	files, _, err := gitdiff.Parse(patch)
	diff, room := Diff{Total: len(files)}, mostLines
	for _, parsed := range files {
		file := readFile(parsed, min(room, mostFileLines))
		diff.Added += file.Added
		diff.Deleted += file.Deleted
		room -= len(file.Lines)
		if len(diff.Files) < mostFiles {
			file.place(findings)
			diff.Files = append(diff.Files, file)
		}
	}
	return diff, err
}

var classes = map[gitdiff.LineOp]string{gitdiff.OpAdd: "add", gitdiff.OpDelete: "del", gitdiff.OpContext: "same"}

func readFile(parsed *gitdiff.File, room int) File {
	file := File{Name: cmp.Or(parsed.NewName, parsed.OldName)}
	switch {
	case parsed.IsBinary:
		file.Note = "binary"
	case parsed.IsRename:
		file.Note = "was " + parsed.OldName
	case parsed.IsNew:
		file.Note = "new"
	case parsed.IsDelete:
		file.Note = "deleted"
	}
	add := func(line Line) {
		if len(file.Lines) < room {
			file.Lines = append(file.Lines, line)
		} else {
			file.Hidden++
		}
	}
	for i, fragment := range parsed.TextFragments {
		file.Added += int(fragment.LinesAdded)
		file.Deleted += int(fragment.LinesDeleted)
		if i > 0 {
			add(Line{Class: "gap", Text: "⋯"})
		}
		number := int(fragment.NewPosition)
		for _, line := range fragment.Lines {
			shown := Line{Class: classes[line.Op], Text: line.Op.String() + finding.Clip(strings.TrimRight(line.Line, "\r\n"), longestLine)}
			if line.New() {
				shown.Number = number
				number++
			}
			add(shown)
		}
	}
	return file
}

func (f *File) place(findings []finding.Finding) {
	for _, found := range findings {
		if found.File != f.Name {
			continue
		}
		if i := slices.IndexFunc(f.Lines, func(l Line) bool { return l.Number == found.Line && l.Number > 0 }); i >= 0 {
			f.Lines[i].Findings = append(f.Lines[i].Findings, found)
		} else {
			f.Findings = append(f.Findings, found)
		}
	}
}
