package golang

import (
	"fmt"
	"go/ast"
	"go/scanner"
	"go/token"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/dualring/dualring/gates/lang"
)

// Outline implements lang.Outliner. The units are the imports and the top-level declarations.
func (*Go) Outline(file string, content []byte) ([]lang.Unit, bool) {
	if path.Ext(file) != ".go" || vendored(file) {
		return nil, true
	}
	src, err := parse(file, content)
	if err != nil {
		return nil, false
	}
	var units []lang.Unit
	add := func(name string, node ast.Node) {
		units = append(units, lang.Unit{Name: name, Line: src.line(node.Pos()), Atoms: atoms(src.text(node)), Exits: exits(node)})
	}
	for _, decl := range src.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			add(src.funcName(decl), decl)
			if expected := expectedOutput(src, decl); expected != "" {
				units[len(units)-1].Atoms = append(units[len(units)-1].Atoms, expected)
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.ImportSpec:
					imported, _ := strconv.Unquote(spec.Path.Value)
					units = append(units, lang.Unit{Name: imported, Line: src.line(spec.Pos()), Import: true})
				case *ast.TypeSpec:
					add(spec.Name.Name, spec)
				case *ast.ValueSpec:
					add(spec.Names[0].Name, spec)
				}
			}
		}
	}
	return units, true
}

// funcName qualifies a method with its type.
func (s *source) funcName(fn *ast.FuncDecl) string {
	if fn.Recv == nil || len(fn.Recv.List) == 0 {
		return fn.Name.Name
	}
	return strings.TrimPrefix(s.text(fn.Recv.List[0].Type), "*") + "." + fn.Name.Name
}

// expectedOutput is the comment that an example is checked against.
func expectedOutput(src *source, fn *ast.FuncDecl) string {
	expected := ""
	for _, group := range src.Comments {
		if strings.HasPrefix(fn.Name.Name, "Example") && fn.Pos() < group.Pos() && group.End() < fn.End() {
			expected = strings.TrimSpace(group.Text())
		}
	}
	if lower := strings.ToLower(expected); strings.HasPrefix(lower, "output:") || strings.HasPrefix(lower, "unordered output:") {
		return expected
	}
	return ""
}

// atoms cuts code at braces, and at the commas and semicolons directly within them. An atom is indented
// by its depth, so that wrapping a statement in a condition changes it.
func atoms(code string) []string {
	var s scanner.Scanner
	lines := token.NewFileSet().AddFile("", -1, len(code))
	s.Init(lines, []byte(code), nil, 0)
	var found []string
	var atom []string
	var open []token.Token
	depth := 0
	cut := func() {
		if len(atom) > 0 {
			found = append(found, strings.Repeat(" ", depth)+spaced(atom))
		}
		atom = nil
	}
	for {
		_, tok, literal := s.Scan()
		inBraces := len(open) == 0 || open[len(open)-1] == token.LBRACE
		switch {
		case tok == token.EOF:
			cut()
			return found
		case tok == token.LBRACE:
			cut()
			depth, open = depth+1, append(open, tok)
		case tok == token.RBRACE:
			cut()
			depth, open = depth-1, open[:len(open)-1]
		case (tok == token.SEMICOLON || tok == token.COMMA) && slices.Contains(atom[:min(len(atom), 2)], "if"): // its head is one check
			atom = append(atom, tok.String())
		case tok == token.SEMICOLON, tok == token.COMMA && inBraces:
			cut()
		case tok == token.LPAREN, tok == token.LBRACK:
			open, atom = append(open, tok), append(atom, tok.String())
		case tok == token.RPAREN, tok == token.RBRACK:
			if len(atom) > 0 && atom[len(atom)-1] == "," { // it depends on where the line breaks
				atom = atom[:len(atom)-1]
			}
			open, atom = open[:len(open)-1], append(atom, tok.String())
		default:
			atom = append(atom, spelling(tok, literal))
		}
	}
}

func spelling(tok token.Token, literal string) string {
	switch {
	case tok == token.INT:
		if n, err := strconv.ParseUint(literal, 0, 64); err == nil && strings.HasPrefix(literal, "0") && n > 7 {
			return fmt.Sprintf("%#x", n) // formatters differ on 0644 and 0o644
		}
		return literal
	case tok.IsLiteral():
		return literal
	}
	return tok.String()
}

// spaced joins tokens much as they were written.
func spaced(tokens []string) string {
	var text strings.Builder
	for i, tok := range tokens {
		if i > 0 && !slices.Contains([]string{"(", ")", "[", "]", ".", ",", ":", ";"}, tok) && !slices.Contains([]string{"(", "[", ".", "!"}, tokens[i-1]) {
			text.WriteByte(' ')
		}
		text.WriteString(tok)
	}
	return text.String()
}

// exits counts the statements that can end a test or one of its cases early.
func exits(node ast.Node) int {
	n := 0
	ast.Inspect(node, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.ReturnStmt:
			if len(node.Results) == 0 {
				n++
			}
		case *ast.BranchStmt:
			n++
		case *ast.SelectorExpr:
			if strings.HasPrefix(node.Sel.Name, "Skip") {
				n++
			}
		}
		return true
	})
	return n
}
