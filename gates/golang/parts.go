package golang

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dualring/dualring/gates/lang"
)

// Parts implements lang.Refitter.
func (*Go) Parts(file, text string) ([]lang.Part, bool) {
	set := token.NewFileSet()
	// Unlike parse, this resolves names, to tell local ones from the package's.
	parsed, err := parser.ParseFile(set, file, text, parser.ParseComments)
	if err != nil {
		return nil, false
	}
	src := &source{File: parsed, path: file, content: []byte(text), lines: set.File(parsed.FileStart), set: set}
	var parts []lang.Part
	for _, decl := range src.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			parts = append(parts, src.funcPart(decl))
		case *ast.GenDecl:
			parts = append(parts, src.specParts(decl)...)
		}
	}
	return parts, true
}

func (s *source) part(node ast.Node, names ...*ast.Ident) lang.Part {
	part := lang.Part{Start: s.lines.Offset(node.Pos()), End: s.lines.Offset(node.End()), Uses: s.uses(node)}
	for _, name := range names {
		part.Declares = append(part.Declares, name.Name)
		if part.Shadows = append(part.Shadows, name.Name); !isTestFile(s.path) {
			part.Shadows = append(part.Shadows, "."+name.Name)
		}
	}
	if len(names) > 0 {
		part.Name = names[0].Name
	}
	return part
}

// uses lists the names in some code, other than local ones.
func (s *source) uses(node ast.Node) []string {
	var names []string
	ast.Inspect(node, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.SelectorExpr:
			names = append(append(names, s.uses(node.X)...), "."+node.Sel.Name)
			return false
		case *ast.Ident:
			if node.Obj == nil || node.Obj == s.Scope.Lookup(node.Name) {
				names = append(names, node.Name)
			}
		}
		return true
	})
	return names
}

var (
	// runsByItself matches the functions that the go command calls, and calledBySuites the methods that testify and gocheck do.
	runsByItself   = regexp.MustCompile(`^(init$|(Test|Example|Fuzz|Benchmark)($|[^a-z]))`)
	calledBySuites = regexp.MustCompile(`^(Test($|[^a-z])|(Set[Uu]p|TearDown|Before|After)(Suite|Test|SubTest)$)`)
)

func (s *source) funcPart(fn *ast.FuncDecl) lang.Part {
	part := s.part(fn, fn.Name)
	if part.Name = s.funcName(fn); part.Name == fn.Name.Name {
		if runsByItself.MatchString(part.Name) {
			part.Declares = nil
		}
		return part
	}
	part.Of = part.Name[:strings.IndexAny(part.Name, "[.")]
	part.Member, part.Eager, part.Shadows = true, calledBySuites.MatchString(fn.Name.Name), []string{"." + fn.Name.Name}
	return part
}

func (s *source) specParts(decl *ast.GenDecl) []lang.Part {
	var parts []lang.Part
	for i, spec := range decl.Specs {
		var part lang.Part
		switch spec := spec.(type) {
		case *ast.ImportSpec:
			part = s.importPart(spec)
		case *ast.TypeSpec:
			part = s.typePart(spec)
		case *ast.ValueSpec:
			part = s.part(spec, spec.Names...)
			part.Declares = slices.DeleteFunc(part.Declares, func(name string) bool { return name == "_" })
			part.Eager = decl.Tok == token.VAR && s.callsOwnCode(spec)
			if decl.Tok == token.CONST && spec.Values == nil && i > 0 { // it repeats the one before
				part.Uses = append(part.Uses, parts[i-1].Name)
			}
			if embeds(spec.Doc) {
				part.Start = s.lines.Offset(spec.Doc.Pos())
			}
		}
		switch {
		case decl.Lparen.IsValid():
		case embeds(decl.Doc):
			part.Start = s.lines.Offset(decl.Doc.Pos())
		default:
			part.Stub = "()" // the keyword stays, as the frozen text may come from a group
		}
		parts = append(parts, part)
	}
	return parts
}

func embeds(doc *ast.CommentGroup) bool {
	return doc != nil && slices.ContainsFunc(doc.List, func(c *ast.Comment) bool { return strings.HasPrefix(c.Text, "//go:embed") })
}

func (s *source) typePart(spec *ast.TypeSpec) lang.Part {
	part := s.part(spec, spec.Name)
	var fields *ast.FieldList
	switch t := spec.Type.(type) {
	case *ast.StructType:
		fields = t.Fields
	case *ast.InterfaceType:
		fields = t.Methods
	default:
		return part
	}
	part.Insert = s.lines.Offset(fields.Closing)
	for _, field := range fields.List {
		inner := s.part(field, field.Names...)
		if inner.Shadows = nil; field.Names == nil { // it brings the methods of another type
			inner.Name, inner.Member = s.text(field.Type), true
		}
		inner.Name = part.Name + "." + inner.Name
		part.Parts = append(part.Parts, inner)
	}
	return part
}

func (s *source) importPart(spec *ast.ImportSpec) lang.Part {
	part := s.part(spec)
	imported, _ := strconv.Unquote(spec.Path.Value)
	name := s.packageName(spec)
	if name == "_" || name == "." {
		name = lang.Unnamed
	}
	if part.Import, part.Uses = true, nil; imported != "embed" || name != lang.Unnamed {
		part.Binds = map[string]string{name: imported}
	}
	return part
}

var pathDecoration = regexp.MustCompile(`[/.]v\d+$|[.-]go$`)

// packageName is the name under which a file probably knows an import.
func (s *source) packageName(spec *ast.ImportSpec) string {
	if spec.Name != nil {
		return spec.Name.Name
	}
	imported, _ := strconv.Unquote(spec.Path.Value)
	uses := s.uses(s.File)
	base := path.Base(pathDecoration.ReplaceAllString(imported, ""))
	for _, name := range []string{base, strings.ReplaceAll(base, "-", ""), base[strings.LastIndexAny(base, "-.")+1:]} {
		if slices.Contains(uses, name) {
			return name
		}
	}
	return path.Base(imported)
}

// callsOwnCode reports whether an initializer calls anything but built-in functions and the standard library.
func (s *source) callsOwnCode(spec *ast.ValueSpec) bool {
	harmless := []string{"make", "new", "len", "append", "string", "[]byte"}
	for _, imported := range s.Imports {
		if host, _, _ := strings.Cut(imported.Path.Value, "/"); !strings.Contains(host, ".") {
			harmless = append(harmless, s.packageName(imported))
		}
	}
	calls := false
	ast.Inspect(spec, func(node ast.Node) bool {
		if call, ok := node.(*ast.CallExpr); ok {
			callee, _, _ := strings.Cut(s.text(call.Fun), ".")
			calls = calls || !slices.Contains(harmless, callee)
		}
		return !calls
	})
	return calls
}
