package golang

import (
	"go/ast"
	"go/token"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dualring/dualring/gates/lang"
)

// builds reports whether a file is part of one of the module's packages on this platform.
func (m *module) builds(file string) bool {
	pkg := m.packages[path.Dir(file)]
	return pkg != nil && (slices.Contains(pkg.GoFiles, path.Base(file)) || slices.Contains(pkg.CgoFiles, path.Base(file)))
}

// coverFlags instrument the packages of the files, whichever package's tests run them.
func (m *module) coverFlags(files []string, profile string) []string {
	var packages []string
	for _, file := range files {
		if m.builds(file) {
			packages = append(packages, m.importPath(path.Dir(file)))
		}
	}
	if len(packages) == 0 {
		return nil
	}
	slices.Sort(packages)
	return []string{"-coverprofile=" + profile, "-coverpkg=" + strings.Join(slices.Compact(packages), ",")}
}

// block is a stretch of code that ran: the line and column of its start, then of its end.
type block [4]int

func (b block) holds(pos token.Position) bool {
	at := []int{pos.Line, pos.Column}
	return slices.Compare(b[:2], at) <= 0 && slices.Compare(at, b[2:]) < 0
}

var ranBlock = regexp.MustCompile(`^(.+):(\d+)\.(\d+),(\d+)\.(\d+) \d+ [1-9]`)

// readCoverage says, of each line on which a statement starts, whether it ran.
func (m *module) readCoverage(job lang.Job, files []string, profile string) map[string]map[int]bool {
	if len(files) == 0 {
		return nil
	}
	ran := map[string][]block{}
	// Without a profile no test ran, and so no line did.
	if file, err := os.Open(profile); err == nil {
		_, _ = io.Copy(&lang.LineWriter{Line: func(line []byte) {
			if match := ranBlock.FindStringSubmatch(string(line)); match != nil {
				var b block
				for i := range b {
					b[i], _ = strconv.Atoi(match[i+2])
				}
				ran[match[1]] = append(ran[match[1]], b)
			}
		}}, file)
		_ = file.Close()
	}
	covered := map[string]map[int]bool{}
	for _, file := range files {
		if !m.builds(file) {
			continue
		}
		content, _ := job.ReadFile(file)
		if src, err := parse(file, content); err == nil && !ast.IsGenerated(src.File) {
			covered[file] = statementLines(src, ran[m.importPath(path.Dir(file))+"/"+path.Base(file)])
		}
	}
	return covered
}

func statementLines(src *source, ran []block) map[int]bool {
	// Each test binary reports the same blocks.
	slices.SortFunc(ran, func(a, b block) int { return slices.Compare(a[:], b[:]) })
	onLine := map[int][]block{}
	for _, b := range slices.Compact(ran) {
		for line := b[0]; line <= min(b[2], src.lines.LineCount()); line++ {
			onLine[line] = append(onLine[line], b)
		}
	}
	lines := map[int]bool{}
	ast.Inspect(src.File, func(node ast.Node) bool {
		switch node.(type) {
		case *ast.BlockStmt, *ast.CaseClause, *ast.CommClause, *ast.EmptyStmt, *ast.LabeledStmt:
		case ast.Stmt:
			pos := src.lines.PositionFor(node.Pos(), false)
			lines[pos.Line] = lines[pos.Line] || slices.ContainsFunc(onLine[pos.Line], func(b block) bool { return b.holds(pos) })
		}
		return true
	})
	return lines
}
