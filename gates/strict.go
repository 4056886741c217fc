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
	if err == nil && isOneCommand(file) {
		return []string{"sh", "-c", script}
	}
	// The shell says best what is wrong with a script that does not parse.
	if err == nil {
		var before, after strings.Builder
		_ = syntax.NewPrinter().Print(&before, file)
		relaxQuestions(file)
		exitOnFailure(file.Stmts, false)
		if syntax.NewPrinter().Print(&after, file) == nil && after.String() != before.String() {
			script = after.String()
		}
	}
	return []string{"sh", "-c", launchStrictly, "sh", script}
}

func isOneCommand(file *syntax.File) bool {
	if len(file.Stmts) != 1 {
		return false
	}
	_, simple := file.Stmts[0].Cmd.(*syntax.CallExpr)
	return simple
}

func call(words ...string) *syntax.Stmt {
	command := &syntax.CallExpr{}
	for _, word := range words {
		command.Args = append(command.Args, &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: word}}})
	}
	return &syntax.Stmt{Cmd: command}
}

// relaxQuestions takes pipefail off the pipes that are only asked about. In `! lint | grep error` it would turn the
// linter's failure into a pass.
func relaxQuestions(file *syntax.File) {
	pipes := map[*syntax.Stmt]bool{}
	ask := func(questions ...*syntax.Stmt) {
		for _, question := range questions {
			syntax.Walk(question, func(node syntax.Node) bool {
				if statement, ok := node.(*syntax.Stmt); ok && operator(statement) == syntax.Pipe {
					pipes[statement] = true
					return false
				}
				return true
			})
		}
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			if node.Negated {
				ask(node)
			}
		case *syntax.IfClause:
			ask(node.Cond...)
		case *syntax.WhileClause:
			ask(node.Cond...)
		case *syntax.BinaryCmd:
			if node.Op == syntax.AndStmt && steers(node.Y) {
				ask(node.X)
			}
		}
		return true
	})
	for pipe := range pipes {
		pipe.Cmd = &syntax.Subshell{Stmts: []*syntax.Stmt{call("set", "+o", "pipefail"), {Cmd: pipe.Cmd}}}
	}
}

func operator(statement *syntax.Stmt) syntax.BinCmdOperator {
	if command, ok := statement.Cmd.(*syntax.BinaryCmd); ok {
		return command.Op
	}
	return 0
}

// exitOnFailure adds "|| exit" to what `set -e` lets pass: `a && b` when a fails, and `! a`. It leaves a list alone
// that stands for an `if`: one whose end only steers the script, or, in a loop or a branch, one that starts with a test.
func exitOnFailure(statements []*syntax.Stmt, nested bool) {
	for i, statement := range statements {
		unchecked := statement.Negated
		switch command := statement.Cmd.(type) {
		case *syntax.BinaryCmd:
			if command.Op == syntax.AndStmt {
				unchecked = !steers(command.Y) && (!nested || !isTest(command.X))
				exitInside(command.Y)
			}
		default:
			exitInside(statement)
		}
		if unchecked && !statement.Background && (nested || i < len(statements)-1) {
			statements[i] = &syntax.Stmt{Position: statement.Position, Cmd: &syntax.BinaryCmd{Op: syntax.OrStmt, X: statement, Y: call("exit")}}
		}
	}
}

func exitInside(statement *syntax.Stmt) {
	if statement.Negated {
		return
	}
	switch command := statement.Cmd.(type) {
	case *syntax.Block:
		exitOnFailure(command.Stmts, true)
	case *syntax.Subshell:
		exitOnFailure(command.Stmts, true)
	case *syntax.ForClause:
		exitOnFailure(command.Do, true)
	case *syntax.WhileClause:
		exitOnFailure(command.Do, true)
	case *syntax.IfClause:
		for ; command != nil; command = command.Else {
			exitOnFailure(command.Then, true)
		}
	}
}

// steers reports whether a statement checks nothing, but ends the script, moves on in it, or sets variables.
func steers(statement *syntax.Stmt) bool {
	switch command := statement.Cmd.(type) {
	case *syntax.Block:
		return len(command.Stmts) > 0 && steers(command.Stmts[len(command.Stmts)-1])
	case *syntax.DeclClause:
		return true
	case *syntax.CallExpr:
		return len(command.Args) == 0 || slices.Contains([]string{"exit", "return", "continue", "break", ".", "source"}, command.Args[0].Lit())
	}
	return false
}

func isTest(statement *syntax.Stmt) bool {
	switch command := statement.Cmd.(type) {
	case *syntax.TestClause:
		return true
	case *syntax.BinaryCmd:
		return isTest(command.X) && isTest(command.Y)
	case *syntax.CallExpr:
		return len(command.Args) > 0 && slices.Contains([]string{"[", "test"}, command.Args[0].Lit())
	}
	return false
}
