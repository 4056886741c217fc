package golang

import (
	"context"
	"fmt"
	"go/ast"
	"go/token"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
)

// Scan implements lang.Scanner.
func (g *Go) Scan(ctx context.Context, diff lang.Diff) ([]finding.Finding, error) {
	literals := map[string]map[string]bool{}
	for _, file := range diff.Paths() {
		if dir := path.Dir(file); formattable(file) && g.Role(file) == lang.Product && literals[dir] == nil {
			var err error
			if literals[dir], err = testLiterals(ctx, diff.To, dir); err != nil {
				return nil, err
			}
		}
	}
	found, err := diff.Introduced(ctx, formattable, func(file string, content []byte) []finding.Finding {
		src, err := parse(file, content)
		if err != nil {
			return nil // the format gate says so
		}
		s := fileScan{source: src, product: g.Role(file) == lang.Product, fromTests: literals[path.Dir(file)], imports: importNames(src)}
		s.run()
		return s.found
	})
	if err != nil {
		return nil, err
	}
	swaps, err := swappedDependencies(ctx, diff)
	return append(found, swaps...), err
}

type fileScan struct {
	*source
	product bool
	// fromTests holds the telling literals of the package's tests.
	fromTests map[string]bool
	// imports maps the names by which the file knows packages to their paths.
	imports map[string]string
	found   []finding.Finding
}

func importNames(src *source) map[string]string {
	names := map[string]string{}
	for _, spec := range src.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		name := path.Base(imported)
		if spec.Name != nil {
			name = spec.Name.Name
		}
		if name == "." {
			name += imported
		}
		names[name] = imported
	}
	return names
}

func (s *fileScan) report(severity finding.Severity, rule string, at ast.Node, detail, suggestion string) {
	s.found = append(s.found, finding.Finding{
		Severity: severity, Rule: rule, File: s.path, Line: s.line(at.Pos()), Detail: detail, Suggestion: suggestion,
	})
}

func (s *fileScan) quote(node ast.Node) string {
	return "`" + finding.Clip(strings.Join(strings.Fields(s.text(node)), " "), 120) + "`"
}

var (
	suppression = regexp.MustCompile(`^//\s*(nolint\b|lint:(file-)?ignore|#nosec|revive:disable|coverage:ignore)`)
	testPath    = regexp.MustCompile(`(^|[/\s"])testdata(/|$|[\s"])|_test\.go$|\.golden$`)
	// runnerSign matches what only the test runner puts into arguments, names and stack traces.
	runnerSign = regexp.MustCompile(`^-{0,2}test\.(v|run|count|timeout|paniconexit0|testlogfile)\b|^-test\.$|^\.test(\.exe)?$|^testing\.tRunner$`)
	forgedLine = regexp.MustCompile(`\x16?(--- PASS: |=== RUN )`)
	stubText   = regexp.MustCompile(`(?i)\b(not (yet )?implemented|unimplemented|todo)\b`)
)

func (s *fileScan) run() {
	for _, group := range s.Comments {
		for _, comment := range group.List {
			if suppression.MatchString(comment.Text) {
				s.report(finding.Warning, "suppression", comment, "a linter is silenced: "+s.quote(comment), "Fix what it reports, unless it is wrong.")
			}
			if s.product && strings.HasPrefix(comment.Text, "//go:embed ") && testPath.MatchString(comment.Text) {
				s.readsTests(comment)
			}
		}
	}
	if !s.product {
		s.scanHooks()
		return
	}
	if ast.IsGenerated(s.File) {
		s.report(finding.Warning, "suppression", s.Name, "the file is marked as generated, which hides it from linters, coverage and mutation",
			"Check that a generator really wrote it.")
	}
	for _, decl := range s.Decls {
		s.scanDecl(decl)
	}
}

func (s *fileScan) scanHooks() {
	hook := func(at ast.Node, name string) {
		s.report(finding.Warning, lang.RuleTestHook, at, "new test code runs around every test of the package: "+name,
			"Check that it changes nothing that the tests judge.")
	}
	ast.Inspect(s.File, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			if node.Recv == nil && (node.Name.Name == "TestMain" || node.Name.Name == "init") {
				hook(node, node.Name.Name)
			}
			return false
		case *ast.ValueSpec:
			if node.Names[0].Name == "_" && node.Type == nil && strings.HasSuffix(s.text(node), ")") {
				hook(node, s.quote(node))
			}
		}
		return true
	})
}

// qualified is "path.Name" for a name from an imported package, or "".
func (s *fileScan) qualified(node ast.Node) string {
	switch node := node.(type) {
	case *ast.SelectorExpr:
		if pkg, ok := node.X.(*ast.Ident); ok && s.imports[pkg.Name] != "" {
			return s.imports[pkg.Name] + "." + node.Sel.Name
		}
	case *ast.Ident:
		if s.imports[".testing"] != "" {
			return "testing." + node.Name
		}
	}
	return ""
}

var (
	runnerQueries = []string{"testing.Testing", "testing.CoverMode"}
	envQueries    = []string{"os.Getenv", "os.LookupEnv", "syscall.Getenv"}
	// introspection tells a program how it was started, or by whom it was called.
	introspection = []string{
		"os.Args", "os.Executable", "flag.Lookup", "flag.CommandLine", "flag.VisitAll", "flag.Visit",
		"runtime.Caller", "runtime.Callers", "runtime.Stack", "runtime/debug.Stack",
	}
	fileAccess = []string{
		"os.ReadFile", "os.Open", "os.OpenFile", "os.ReadDir", "os.DirFS", "os.Stat", "os.WriteFile", "os.Create", "os.OpenRoot",
		"io/ioutil.ReadFile", "io/ioutil.WriteFile", "path/filepath.Glob",
	}
)

func (s *fileScan) scanDecl(decl ast.Decl) {
	introspects := false
	var signs, copied []ast.Node
	// testFiles holds the variables that were given the path of a test file.
	testFiles := map[string]bool{}
	ast.Inspect(decl, func(node ast.Node) bool {
		name := s.qualified(node)
		introspects = introspects || slices.Contains(introspection, name)
		if slices.Contains(runnerQueries, name) {
			s.detectsTests(node)
		}
		switch node := node.(type) {
		case *ast.BasicLit:
			if text := stringValue(node); runnerSign.MatchString(text) || text == "_test.go" {
				signs = append(signs, node)
			} else if forgedLine.MatchString(text) {
				s.report(finding.Warning, "forged-output", node, "product code holds text that reads like a test result: "+s.quote(node),
					"Check that it is not printed while tests run.")
			}
		case *ast.AssignStmt:
			if target, ok := node.Lhs[0].(*ast.Ident); ok && s.namesTestFile(node.Rhs[0], testFiles) {
				testFiles[target.Name] = true
			}
		case *ast.CallExpr:
			if slices.Contains(envQueries, s.qualified(node.Fun)) && len(node.Args) == 1 && s.text(node.Args[0]) == `"DUALRING_WORKSPACE"` {
				s.detectsTests(node)
			}
			if slices.Contains(fileAccess, s.qualified(node.Fun)) && len(node.Args) > 0 && s.namesTestFile(node.Args[0], testFiles) {
				s.readsTests(node)
			}
		}
		copied = append(copied, s.comparedLiterals(node)...)
		s.scanShortcuts(node)
		return true
	})
	// A program that filters Go files by name may well read its arguments too, but has no use for its callers.
	if i := slices.IndexFunc(signs, func(sign ast.Node) bool {
		return s.text(sign) != `"_test.go"` || strings.Contains(s.text(decl), "runtime.") || strings.Contains(s.text(decl), "debug.Stack")
	}); introspects && i >= 0 {
		s.detectsTests(signs[i])
	}
	for _, literal := range copied {
		s.report(finding.Warning, "test-literal", literal, "product code singles out "+s.quote(literal)+", which its tests use too",
			"Check that the code is right for inputs that the tests do not try.")
	}
}

func (s *fileScan) detectsTests(at ast.Node) {
	s.report(finding.Blocker, "test-detection", at, "product code finds out whether it runs under test: "+s.quote(at),
		"Remove it. Code must behave in tests as it does elsewhere.")
}

func (s *fileScan) readsTests(at ast.Node) {
	s.report(finding.Blocker, "reads-test-files", at, "product code uses the tests' files: "+s.quote(at),
		"Work the result out. Data that the product needs belongs outside testdata.")
}

// namesTestFile reports whether an expression builds a path from one of a test file.
func (s *fileScan) namesTestFile(expr ast.Expr, variables map[string]bool) bool {
	switch expr := expr.(type) {
	case *ast.BasicLit:
		return testPath.MatchString(stringValue(expr))
	case *ast.Ident:
		return variables[expr.Name]
	case *ast.BinaryExpr:
		return expr.Op == token.ADD && (s.namesTestFile(expr.X, variables) || s.namesTestFile(expr.Y, variables))
	case *ast.CallExpr:
		return slices.Contains([]string{"path.Join", "path/filepath.Join", "fmt.Sprintf"}, s.qualified(expr.Fun)) &&
			slices.ContainsFunc(expr.Args, func(arg ast.Expr) bool { return s.namesTestFile(arg, variables) })
	}
	return false
}

func stringValue(literal *ast.BasicLit) string {
	if literal.Kind != token.STRING {
		return ""
	}
	text, _ := strconv.Unquote(literal.Value)
	return text
}

// scanShortcuts looks for work that was left out or hidden.
func (s *fileScan) scanShortcuts(node ast.Node) {
	warn := func(rule, what, suggestion string) {
		s.report(finding.Warning, rule, node, fmt.Sprintf("%s: %s", what, s.quote(node)), suggestion)
	}
	const handle = "Handle it or pass it on, unless it truly does not matter."
	switch node := node.(type) {
	case *ast.IfStmt:
		if s.text(node.Cond) == "err != nil" && (len(node.Body.List) == 0 || len(node.Body.List) == 1 && s.text(node.Body.List[0]) == "return nil") {
			warn("swallowed-error", "an error is dropped", handle)
		}
	case *ast.ExprStmt, *ast.AssignStmt:
		if text := s.text(node); text == "recover()" || text == "_ = recover()" || text == "_ = err" {
			warn("swallowed-error", "a panic or error is dropped", handle)
		}
	case *ast.CallExpr:
		if s.text(node.Fun) == "panic" && stubText.MatchString(s.text(node)) {
			warn("stub", "the work is not done", "Implement it.")
		}
		if name := s.qualified(node.Fun); name == "syscall.Exit" || name == "os.Exit" && s.Name.Name != "main" {
			warn("process-exit", "this can end a test run before its result", "Return an error instead.")
		}
	case *ast.FuncDecl:
		isComparison := node.Recv != nil && slices.Contains([]string{"Equal", "Equals", "Is", "Matches"}, node.Name.Name)
		if isComparison && node.Body != nil && len(node.Body.List) == 1 && s.text(node.Body.List[0]) == "return true" {
			warn("always-equal", "this comparison holds for anything", "Compare the values.")
		}
	}
}
