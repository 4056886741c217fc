package mutate

import (
	"cmp"
	_ "embed"
	"fmt"
	"go/ast"
	"slices"
	"strings"
)

// switchSource is the file that each mutated package gains. Its first verb is the package's name, and
// its second the number of mutants.
//
//go:embed switch.go.tmpl
var switchSource string

// What a test binary is told through DUALRING_MUTANT, besides a mutant's id.
const (
	recordSites = -1
	failAtSites = -2
)

// exitRunaway is the exit code of a binary whose mutant has used too much processor time or memory.
const exitRunaway = 97

// schemata returns the file with the switched mutants built in, and with each mutant's statement
// reporting that it was reached.
//
// A mutant is a whole copy of its function, to which the original hands the call. So any change can be
// switched without knowing a type, order of evaluation is kept, and a compile error names its mutant.
// The original keeps its line numbers.
func (f *file) schemata(all, switched []*mutant) string {
	var edits []edit
	for site, id := range siteIDs(all) {
		edits = append(edits, edit{site, site, fmt.Sprintf("dualringReach(%d);", id)})
	}
	var copies strings.Builder
	cases := map[*ast.FuncDecl]string{}
	for _, m := range switched {
		declaration, call := f.copyOf(m)
		fmt.Fprintf(&copies, "\n//line dualring-mutant-%d.go:1\n%s\n", m.id, declaration)
		cases[m.fn] += fmt.Sprintf("case %d: %s;", m.id, call)
	}
	var dispatch []edit
	for fn, text := range cases {
		start := f.offset(fn.Body.Lbrace) + 1
		dispatch = append(dispatch, edit{start, start, "switch dualringMutant {" + text + "};"})
		if fn.Recv != nil && receiver(fn) == unnamedReceiver {
			field := fn.Recv.List[0]
			dispatch = append(dispatch, edit{f.offset(field.Pos()), f.offset(field.Type.Pos()), unnamedReceiver + " "})
		}
	}
	edits = append(dispatch, edits...)
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	return f.apply(0, len(f.content), edits...) + copies.String()
}

// siteIDs names each statement of one file after the first mutant in it.
func siteIDs(mutants []*mutant) map[int]int {
	ids := map[int]int{}
	for _, m := range mutants {
		if m.site != 0 && ids[m.site] == 0 {
			ids[m.site] = m.id
		}
	}
	return ids
}

const unnamedReceiver = "dualringReceiver"

func receiver(fn *ast.FuncDecl) string {
	if names := fieldNames(fn.Recv); len(names) > 0 && names[0] != "_" {
		return names[0]
	}
	return unnamedReceiver
}

// copyOf returns the mutated copy of a function, and the statement that hands a call on to it.
func (f *file) copyOf(m *mutant) (declaration, call string) {
	fn := m.fn
	name := fmt.Sprintf("dualring%d", m.id)
	head, callee := "func "+name, name
	if fn.Recv != nil {
		head, callee = "func "+f.text(fn.Recv)+" "+name, receiver(fn)+"."+name
	}
	if params := fn.Type.TypeParams; params != nil {
		head, callee = head+f.text(params), callee+"["+strings.Join(fieldNames(params), ", ")+"]"
	}
	var params, args []string
	for _, field := range fn.Type.Params.List {
		for _, param := range field.Names {
			if param.Name == "_" {
				continue
			}
			params, args = append(params, param.Name+" "+f.text(field.Type)), append(args, param.Name)
			if _, variadic := field.Type.(*ast.Ellipsis); variadic {
				args[len(args)-1] += "..."
			}
		}
	}
	declaration = head + "(" + strings.Join(params, ", ") + ")" + f.apply(f.offset(fn.Type.Params.End()), f.offset(fn.End()), m.edit)
	call = callee + "(" + strings.Join(args, ", ") + ")"
	if fn.Type.Results.NumFields() == 0 {
		return declaration, call + "; return"
	}
	return declaration, "return " + call
}
