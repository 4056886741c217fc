package golang

import (
	"context"
	"go/ast"
	"go/token"
	"path"
	"strconv"

	"github.com/dualring/dualring/gates/lang"
)

// comparedLiterals lists the tests' literals that a node compares with, switches on or looks up.
func (s *fileScan) comparedLiterals(node ast.Node) []ast.Node {
	var candidates []ast.Expr
	switch node := node.(type) {
	case *ast.BinaryExpr:
		if node.Op == token.EQL {
			candidates = []ast.Expr{node.X, node.Y}
		}
	case *ast.CaseClause:
		candidates = node.List
	case *ast.KeyValueExpr:
		candidates = []ast.Expr{node.Key}
	}
	var copied []ast.Node
	for _, candidate := range candidates {
		if literal, ok := candidate.(*ast.BasicLit); ok && s.fromTests[literal.Value] {
			copied = append(copied, literal)
		}
	}
	return copied
}

// testLiterals gathers the literals of a package's tests that are unlikely to be in code by chance.
func testLiterals(ctx context.Context, snapshot *lang.Snapshot, dir string) (map[string]bool, error) {
	literals := map[string]bool{}
	for _, file := range snapshot.Under(dir) {
		if !isTestFile(file) || path.Dir(file) != dir {
			continue
		}
		content, err := snapshot.Read(ctx, file)
		if err != nil {
			return nil, err
		}
		if src, err := parse(file, content); err == nil {
			ast.Inspect(src.File, func(node ast.Node) bool {
				if literal, ok := node.(*ast.BasicLit); ok && telling(literal) {
					literals[literal.Value] = true
				}
				return true
			})
		}
	}
	return literals, nil
}

func telling(literal *ast.BasicLit) bool {
	if literal.Kind == token.INT {
		n, err := strconv.Atoi(literal.Value)
		return err != nil || n > 2
	}
	return literal.Kind == token.FLOAT || len(stringValue(literal)) > 2
}
