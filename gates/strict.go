package gates

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// launchStrictly runs $1 in a shell that stops at the first failure, also inside a pipe. Debian 12's sh has no pipefail.
const launchStrictly = `if (set -o pipefail) 2>/dev/null; then set -- sh "$1"; else set -- bash "$1"; fi; exec "$1" -eo pipefail -c "$2"`

// strictly is the command line for a script of which every part must succeed.
func strictly(script string) []string {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err == nil && len(file.Stmts) == 1 {
		if _, simple := file.Stmts[0].Cmd.(*syntax.CallExpr); simple {
			return []string{"sh", "-c", script}
		}
	}
	// The shell says best what is wrong with a script that does not parse.
	var text strings.Builder
	if err == nil && exitOnFailure(file.Stmts, false) && syntax.NewPrinter().Print(&text, file) == nil {
		script = text.String()
	}
	return []string{"sh", "-c", launchStrictly, "sh", script}
}

// exitOnFailure adds "|| exit" to what `set -e` lets pass: `a && b` when a fails, and `! a`. It reports whether it added any.
// In a loop or a branch, `[ … ] && b` is a condition, and is left alone.
func exitOnFailure(statements []*syntax.Stmt, nested bool) (added bool) {
	for i, statement := range statements {
		list, _ := statement.Cmd.(*syntax.BinaryCmd)
		if !statement.Background && (statement.Negated || list != nil && list.Op == syntax.AndStmt && (!nested || !isCondition(list.X))) {
			if nested || i < len(statements)-1 {
				exit := &syntax.Stmt{Cmd: &syntax.CallExpr{Args: []*syntax.Word{{Parts: []syntax.WordPart{&syntax.Lit{Value: "exit"}}}}}}
				statements[i], added = &syntax.Stmt{Position: statement.Position, Cmd: &syntax.BinaryCmd{Op: syntax.OrStmt, X: statement, Y: exit}}, true
			}
		}
		added = exitInside(statement) || added
	}
	return added
}

func exitInside(statement *syntax.Stmt) bool {
	switch command := statement.Cmd.(type) {
	case *syntax.Block:
		return exitOnFailure(command.Stmts, true)
	case *syntax.Subshell:
		return exitOnFailure(command.Stmts, true)
	case *syntax.ForClause:
		return exitOnFailure(command.Do, true)
	case *syntax.WhileClause:
		return exitOnFailure(command.Do, true)
	case *syntax.BinaryCmd:
		return command.Op != syntax.OrStmt && exitInside(command.Y)
	case *syntax.IfClause:
		added := false
		for ; command != nil; command = command.Else {
			added = exitOnFailure(command.Then, true) || added
		}
		return added
	}
	return false
}

func isCondition(statement *syntax.Stmt) bool {
	switch command := statement.Cmd.(type) {
	case *syntax.TestClause:
		return true
	case *syntax.BinaryCmd:
		return isCondition(command.X) && isCondition(command.Y)
	case *syntax.CallExpr:
		return len(command.Args) > 0 && slices.Contains([]string{"[", "test"}, command.Args[0].Lit())
	}
	return false
}
