package golang

import (
	"go/ast"
	"go/parser"
	"go/token"
)

// source is a parsed file.
type source struct {
	*ast.File
	path    string
	content []byte
	lines   *token.File
	set     *token.FileSet
}

func parse(file string, content []byte) (*source, error) {
	set := token.NewFileSet()
	parsed, err := parser.ParseFile(set, file, content, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	return &source{File: parsed, path: file, content: content, lines: set.File(parsed.FileStart), set: set}, nil
}

func (s *source) line(pos token.Pos) int { return s.lines.PositionFor(pos, false).Line }

func (s *source) text(node ast.Node) string {
	return string(s.content[s.lines.Offset(node.Pos()):s.lines.Offset(node.End())])
}
