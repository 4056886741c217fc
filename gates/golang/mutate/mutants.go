package mutate

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/tree"
)

// file is a parsed source file.
type file struct {
	path    string
	content []byte
	syntax  *ast.File
	lines   *token.File
}

// edit replaces the bytes from start to end.
type edit struct {
	start, end int
	text       string
}

// mutant is one planted fault.
type mutant struct {
	lang.Mutant
	edit
	// id counts from 1 over the whole run.
	id   int
	file *file
	// fn is the function whose copy can hold it, or nil if it needs a build of its own.
	fn *ast.FuncDecl
	// site is the offset of the statement that holds it, or zero outside functions.
	site int
}

// parseFile returns nil for a file that is not to be mutated.
func parseFile(path string, content []byte) *file {
	set := token.NewFileSet()
	syntax, err := parser.ParseFile(set, path, content, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil || ast.IsGenerated(syntax) || bytes.Contains(content, []byte("\n//line ")) {
		return nil
	}
	return &file{path, content, syntax, set.File(syntax.FileStart)}
}

func (f *file) offset(pos token.Pos) int { return f.lines.Offset(pos) }

func (f *file) text(node ast.Node) string {
	return string(f.content[f.offset(node.Pos()):f.offset(node.End())])
}

// apply returns the bytes from start to end with the edits, which are in order and do not overlap.
func (f *file) apply(start, end int, edits ...edit) string {
	var out strings.Builder
	for _, e := range edits {
		out.Write(f.content[start:e.start])
		out.WriteString(e.text)
		start = e.end
	}
	out.Write(f.content[start:end])
	return out.String()
}

var (
	swaps = map[token.Token][]token.Token{
		token.EQL: {token.NEQ}, token.NEQ: {token.EQL},
		token.LSS: {token.GEQ, token.LEQ}, token.LEQ: {token.GTR, token.LSS},
		token.GTR: {token.LEQ, token.GEQ}, token.GEQ: {token.LSS, token.GTR},
		token.LAND: {token.LOR}, token.LOR: {token.LAND},
		token.ADD: {token.SUB}, token.SUB: {token.ADD}, token.MUL: {token.QUO}, token.QUO: {token.MUL}, token.REM: {token.MUL},
		token.SHL: {token.SHR}, token.SHR: {token.SHL}, token.AND: {token.OR}, token.OR: {token.AND},
		token.ADD_ASSIGN: {token.SUB_ASSIGN}, token.SUB_ASSIGN: {token.ADD_ASSIGN},
		token.MUL_ASSIGN: {token.QUO_ASSIGN}, token.QUO_ASSIGN: {token.MUL_ASSIGN},
		token.INC: {token.DEC}, token.DEC: {token.INC},
	}
	// unasserted matches the calls whose arguments tests rightly ignore: logging, the wording of errors, capacities.
	unasserted = regexp.MustCompile(`(?i)^(panic|make|errors\.New|fmt\.Errorf)$|(^|\.)(s?log|logger|klog)\.`)
)

// finder walks one file for mutants. It needs no types: the compiler refuses the few that make no sense.
type finder struct {
	*file
	ranges []tree.Lines
	// stack holds the nodes around the one being looked at, outermost first.
	stack []ast.Node
	found []*mutant
}

func (f *file) mutants(ranges []tree.Lines) []*mutant {
	w := finder{file: f, ranges: ranges}
	ast.Inspect(f.syntax, func(node ast.Node) bool {
		if node == nil {
			w.stack = w.stack[:len(w.stack)-1]
			return false
		}
		w.stack = append(w.stack, node)
		if !w.visit(node) {
			w.stack = w.stack[:len(w.stack)-1]
			return false
		}
		return true
	})
	return w.found
}

func (w *finder) visit(node ast.Node) (descend bool) {
	switch node := node.(type) {
	case *ast.ImportSpec, *ast.TypeSpec, *ast.FieldList, *ast.ArrayType:
		return false
	case *ast.CallExpr:
		return !unasserted.MatchString(w.text(node.Fun))
	case *ast.BinaryExpr:
		if node.Op != token.ADD || !strings.ContainsAny(w.text(node), "\"`") {
			w.swap(node, node.OpPos, node.Op)
		}
	case *ast.IncDecStmt:
		w.swap(node, node.TokPos, node.Tok)
	case *ast.AssignStmt:
		w.swap(node, node.TokPos, node.Tok)
		if node.Tok != token.DEFINE && w.text(node.Lhs[0]) != "_" {
			w.remove(node)
		}
	case *ast.ExprStmt:
		if call, ok := node.X.(*ast.CallExpr); ok && !unasserted.MatchString(w.text(call.Fun)) && !strings.HasSuffix(w.text(call.Fun), "nlock") {
			w.remove(node)
		}
	case *ast.IfStmt:
		if _, isBinary := node.Cond.(*ast.BinaryExpr); !isBinary {
			w.replace(node.Cond, "!("+w.text(node.Cond)+")")
		}
	case *ast.ReturnStmt:
		w.zeroResults(node)
	case *ast.Ident:
		if node.Name == "true" || node.Name == "false" {
			w.replace(node, strconv.FormatBool(node.Name == "false"))
		}
	case *ast.BasicLit:
		w.changeLiteral(node)
	}
	return true
}

func quote(code string) string {
	return "`" + finding.Clip(strings.Join(strings.Fields(code), " "), 80) + "`"
}

func (w *finder) swap(node ast.Node, at token.Pos, op token.Token) {
	for _, other := range swaps[op] {
		e := edit{w.offset(at), w.offset(at) + len(op.String()), other.String()}
		after := w.apply(w.offset(node.Pos()), w.offset(node.End()), e)
		w.add(e, quote(w.text(node))+" became "+quote(after))
	}
}

func (w *finder) replace(node ast.Node, code string) {
	w.rewrite(node, code, quote(w.text(node))+" became "+quote(code))
}

func (w *finder) rewrite(node ast.Node, code, change string) {
	w.add(edit{w.offset(node.Pos()), w.offset(node.End()), code}, change)
}

// remove keeps the statement in the source, so that its variables and imports are still used.
func (w *finder) remove(stmt ast.Stmt) {
	if w.site() == w.offset(stmt.Pos()) {
		w.rewrite(stmt, "if false { "+w.text(stmt)+" }", quote(w.text(stmt))+" was removed")
	}
}

func (w *finder) changeLiteral(literal *ast.BasicLit) {
	parent := w.stack[len(w.stack)-2]
	_, returned := parent.(*ast.ReturnStmt)
	_, joined := parent.(*ast.BinaryExpr)
	switch {
	case literal.Kind == token.INT:
		if n, err := strconv.ParseInt(literal.Value, 0, 32); err == nil {
			w.replace(literal, strconv.FormatInt(n+1, 10))
		}
	case literal.Kind == token.FLOAT:
		w.replace(literal, "("+literal.Value+" + 1)")
	case literal.Kind == token.STRING && (returned || joined):
		w.replace(literal, `("?" + `+literal.Value+")")
	}
}

func (w *finder) zeroResults(stmt *ast.ReturnStmt) {
	var types []string
	for _, node := range w.stack {
		switch node := node.(type) {
		case *ast.FuncDecl:
			types = w.resultTypes(node.Type)
		case *ast.FuncLit:
			types = w.resultTypes(node.Type)
		}
	}
	if len(stmt.Results) == 1 && len(types) > 1 {
		zeros := "*new(" + strings.Join(types, "), *new(") + ")"
		w.rewrite(stmt, fmt.Sprintf("if true { return %s }; %s", zeros, w.text(stmt)), quote(w.text(stmt))+" returned zero values")
		return
	}
	for i, result := range stmt.Results[:min(len(stmt.Results), len(types))] {
		code := w.text(result)
		if _, isLiteral := result.(*ast.BasicLit); !isLiteral && !slices.Contains([]string{"nil", "true", "false"}, code) && !strings.HasSuffix(code, "{}") {
			w.rewrite(result, fmt.Sprintf("func() (_ %s) { _ = %s; return }()", types[i], code), "the result "+quote(code)+" became the zero value")
		}
	}
}

func (w *finder) resultTypes(fn *ast.FuncType) []string {
	var types []string
	if fn.Results != nil {
		for _, field := range fn.Results.List {
			types = append(types, slices.Repeat([]string{w.text(field.Type)}, max(len(field.Names), 1))...)
		}
	}
	return types
}

// site is the offset of the innermost statement before which another may be put, or zero.
func (w *finder) site() int {
	for i := len(w.stack) - 1; i > 0; i-- {
		var list []ast.Stmt
		switch parent := w.stack[i-1].(type) {
		case *ast.BlockStmt:
			list = parent.List
		case *ast.CaseClause:
			list = parent.Body
		case *ast.CommClause:
			list = parent.Body
		case *ast.LabeledStmt:
			switch parent.Stmt.(type) {
			case *ast.ForStmt, *ast.RangeStmt, *ast.SwitchStmt, *ast.TypeSwitchStmt, *ast.SelectStmt: // a break may name it
			default:
				list = []ast.Stmt{parent.Stmt}
			}
		}
		switch stmt := w.stack[i].(type) {
		case *ast.CaseClause, *ast.CommClause:
		case ast.Stmt:
			if slices.Contains(list, stmt) {
				return w.offset(stmt.Pos())
			}
		}
	}
	return 0
}

func (w *finder) add(e edit, change string) {
	line := w.lines.Line(w.lines.Pos(e.start))
	if !lang.InLines(w.ranges, line) {
		return
	}
	m := &mutant{Mutant: lang.Mutant{File: w.path, Line: line, Change: change, Fate: lang.Untried}, edit: e, file: w.file, site: w.site()}
	if fn, ok := w.stack[1].(*ast.FuncDecl); ok && w.switchable(fn) {
		m.fn = fn
	}
	w.found = append(w.found, m)
}

// switchable reports whether a function can hand its call on to a copy. recover works only in the
// frame that was deferred, and a blank type parameter cannot be passed on.
func (f *file) switchable(fn *ast.FuncDecl) bool {
	ok := fn.Type.TypeParams == nil || !slices.Contains(fieldNames(fn.Type.TypeParams), "_")
	ast.Inspect(fn.Body, func(node ast.Node) bool {
		if call, isCall := node.(*ast.CallExpr); isCall && f.text(call.Fun) == "recover" {
			ok = false
		}
		_, isLiteral := node.(*ast.FuncLit)
		return !isLiteral
	})
	return ok
}

func fieldNames(fields *ast.FieldList) []string {
	var names []string
	for _, field := range fields.List {
		for _, name := range field.Names {
			names = append(names, name.Name)
		}
	}
	return names
}
