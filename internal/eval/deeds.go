package eval

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// deed is one read or edit of a path, or one simple command. A shell's tool call may hold many.
type deed struct{ action, text string }

func deedsOf(events []Event) []deed {
	var all deeds
	for _, event := range events {
		switch {
		case event.Action == ActionShell:
			all.script(event.Command, 0)
		case !event.Failed:
			all.files(event.Action, event.Paths...)
		}
	}
	return all
}

type deeds []deed

// files leaves out what is not in the working copy, such as /dev/null.
func (d *deeds) files(action string, paths ...string) {
	for _, file := range paths {
		if filepath.IsLocal(file) && !strings.HasPrefix(file, "-") {
			*d = append(*d, deed{action, path.Clean(file)})
		}
	}
}

const maxShellDepth = 4

func (d *deeds) script(script string, depth int) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil || depth > maxShellDepth {
		*d = append(*d, deed{ActionShell, script})
		return
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		statement, ok := node.(*syntax.Stmt)
		if !ok {
			return true
		}
		if call, ok := statement.Cmd.(*syntax.CallExpr); ok {
			var words []string
			for _, word := range call.Args {
				words = append(words, unquoted(word.Parts))
			}
			d.command(words, depth)
		}
		for _, redirect := range statement.Redirs {
			switch target := unquoted(redirect.Word.Parts); redirect.Op {
			case syntax.RdrIn:
				d.files(ActionRead, target)
			case syntax.RdrOut, syntax.AppOut, syntax.ClbOut, syntax.RdrAll, syntax.AppAll:
				// A path that begins with a variable could be anywhere.
				if !strings.HasPrefix(target, "$") {
					d.files(ActionEdit, target)
				}
			}
		}
		return true
	})
}

var escapes = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\$`, `$`, "\\`", "`", `\ `, " ", `\'`, "'")

// unquoted is a word as its program gets it, with $ in place of whatever only the shell could know.
func unquoted(parts []syntax.WordPart) string {
	var word strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			word.WriteString(escapes.Replace(part.Value))
		case *syntax.SglQuoted:
			word.WriteString(part.Value)
		case *syntax.DblQuoted:
			word.WriteString(unquoted(part.Parts))
		default:
			word.WriteString("$")
		}
	}
	return word.String()
}

var (
	shells   = []string{"sh", "bash", "zsh", "dash"}
	wrappers = []string{"env", "time", "timeout", "nice", "exec", "nohup"}
	readers  = []string{"cat", "head", "tail", "less", "more", "nl", "bat", "sed", "awk", "grep", "rg"}
	writers  = []string{"tee", "rm", "mv", "touch", "truncate"}
)

func (d *deeds) command(words []string, depth int) {
	if len(words) == 0 {
		return
	}
	program, args := path.Base(words[0]), words[1:]
	// A pattern may name the program as it was typed, without ./, or without its folder.
	for _, name := range slices.Compact([]string{words[0], path.Clean(words[0]), program}) {
		*d = append(*d, deed{ActionShell, strings.Join(append([]string{name}, args...), " ")})
	}
	hasFlag := func(letter string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return matches(`^-[a-zA-Z]*`+letter+`|^--`+letter+`n-place`, arg) })
	}
	operand := slices.IndexFunc(args, func(arg string) bool { return !matches(`^-|^\w+=|^[\d.]+[smh]?$`, arg) })
	switch {
	case operand < 0:
	case slices.Contains(shells, program) && operand > 0 && matches(`^-[a-z]*c$`, args[operand-1]):
		d.script(args[operand], depth+1)
	case slices.Contains(shells, program), slices.Contains(wrappers, program):
		d.command(args[operand:], depth)
	case (program == "sed" || program == "perl") && hasFlag("i"):
		d.files(ActionEdit, args[operand+1:]...)
	case program == "cp":
		d.files(ActionEdit, args[len(args)-1])
	case slices.Contains(writers, program):
		d.files(ActionEdit, args...)
	case program == "grep" || program == "rg":
		// The first operand is what is looked for.
		d.files(ActionRead, args[operand+1:]...)
	case slices.Contains(readers, program):
		d.files(ActionRead, args...)
	}
}
