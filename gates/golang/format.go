package golang

import (
	"bytes"
	"context"
	"errors"
	"go/ast"
	"go/format"
	"go/scanner"
	"os"
	"path"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/tree"
)

// formatted is the file as gofmt would write it, with the line endings that it has. A generated file is left alone.
func formatted(file string, content []byte) ([]byte, error) {
	src, err := parse(file, content)
	if err != nil || ast.IsGenerated(src.File) {
		return content, err
	}
	var out bytes.Buffer
	if err := format.Node(&out, src.set, src.File); err != nil {
		return content, err
	}
	if crlf := bytes.Count(content, []byte("\r\n")); 2*crlf > bytes.Count(content, []byte("\n")) {
		return bytes.ReplaceAll(out.Bytes(), []byte("\n"), []byte("\r\n")), nil
	}
	return out.Bytes(), nil
}

func formattable(file string) bool { return path.Ext(file) == ".go" && !ignored(file) }

// Format implements lang.Formatter.
func (*Go) Format(_ context.Context, _ lang.Job, file string, content []byte) ([]byte, error) {
	if formattable(file) {
		content, _ = formatted(file, content) // what does not parse stays as it is
	}
	return content, nil
}

// CheckEdit implements lang.EditChecker.
func (*Go) CheckEdit(file string, content []byte) []finding.Finding {
	if !formattable(file) {
		return nil
	}
	want, err := formatted(file, content)
	if list, ok := errors.AsType[scanner.ErrorList](err); ok {
		// Later errors follow from the first.
		return []finding.Finding{compileError(file, list[0].Pos.Line, list[0].Msg)}
	}
	if bytes.Equal(want, content) {
		return nil
	}
	return []finding.Finding{lang.Unformatted("gofmt", file, content, want)}
}

func (g *Go) checkFormat(ctx context.Context, job lang.Job) (lang.Outcome, error) {
	outcome := lang.Outcome{Coverage: []string{"Only changed files are checked."}}
	m := module{snapshot: job.Diff.To, dir: job.Project}
	var departed []finding.Finding
	for _, change := range job.Diff.Changes {
		if change.Status == tree.Deleted && formattable(change.Path) {
			old, err := job.Diff.From.Read(ctx, change.Path)
			if err != nil {
				return outcome, err
			}
			departed = append(departed, g.CheckEdit(change.Path, old)...)
		}
		if change.Status == tree.Deleted || !formattable(change.Path) || !m.owns(change.Path) {
			continue
		}
		if info, err := os.Lstat(job.Abs(change.Path)); err == nil && !info.Mode().IsRegular() {
			continue // a link's target is checked under its own name
		}
		content, err := job.Diff.To.Read(ctx, change.Path)
		if err != nil {
			return outcome, err
		}
		found := g.CheckEdit(change.Path, content)
		if len(found) > 0 && change.Status == tree.Modified {
			old, err := job.Diff.From.Read(ctx, change.Path)
			if err != nil {
				return outcome, err
			}
			if before := g.CheckEdit(change.Path, old); len(before) > 0 && (found[0].Rule == "gofmt" || before[0].Rule != "gofmt") {
				outcome.Coverage = append(outcome.Coverage, change.Path+" was not formatted on the base either.")
				continue
			}
		}
		outcome.Findings = append(outcome.Findings, found...)
	}
	outcome.Findings = lang.OnlyNew(departed, outcome.Findings, func(string) bool { return true })
	return outcome, nil
}
