package golang

import (
	"go/ast"
	"go/doc"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dualring/dualring/gates/lang"
)

// declaredTests lists the tests in a package's source, as Unreported, and says whether it has a TestMain.
func (m *module) declaredTests(job lang.Job, dir string) (tests []lang.Test, hasMain bool) {
	pkg := m.packages[dir]
	for _, name := range slices.Concat(pkg.TestGoFiles, pkg.XTestGoFiles) {
		file := path.Join(dir, name)
		content, _ := job.ReadFile(file)
		src, err := parse(file, content)
		if err != nil {
			continue // the compiler will say so
		}
		examples := map[string]bool{}
		for _, example := range doc.Examples(src.File) {
			examples["Example"+example.Name] = example.Output != "" || example.EmptyOutput
		}
		for _, decl := range src.Decls {
			fn, ok := decl.(*ast.FuncDecl)
			switch {
			case !ok || fn.Recv != nil:
			case fn.Name.Name == "TestMain" && fn.Type.Params.NumFields() == 1 && strings.HasSuffix(src.text(fn.Type.Params.List[0].Type), "M"):
				hasMain = true
			case hasTestPrefix(fn.Name.Name, "Test") || hasTestPrefix(fn.Name.Name, "Fuzz") || examples[fn.Name.Name]:
				tests = append(tests, lang.Test{Suite: dir, Name: fn.Name.Name, Status: lang.Unreported, File: file, Line: src.line(fn.Pos())})
			}
		}
	}
	return tests, hasMain
}

// hasTestPrefix is the go command's rule: TestAdd and Test_add are tests, and Testify is not.
func hasTestPrefix(name, prefix string) bool {
	rest, ok := strings.CutPrefix(name, prefix)
	next, _ := utf8.DecodeRuneInString(rest)
	return ok && !unicode.IsLower(next)
}
