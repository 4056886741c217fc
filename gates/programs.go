package gates

import (
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"github.com/dualring/dualring/internal/proc"
)

// lacksProgram says which of the commands that must run starts with a program that is not installed, or returns "".
func (s *site) lacksProgram() string {
	settings := s.runner.opts.Settings
	type need struct{ who, script, cure string }
	var needs []need
	// Set-up may bring the programs of all that follows it.
	if len(settings.Setup) > 0 {
		needs = append(needs, need{"the set-up", settings.Setup[0], "change `setup`"})
	} else if !s.needsSetUp() {
		needs = append(needs, need{"services.up", settings.Services.Up, "change `services`"})
		for _, gate := range settings.Commands {
			if !s.runner.skips(gate.Name) {
				needs = append(needs, need{"the gate " + gate.Name, gate.Run, "change the gate"})
			}
		}
		for _, run := range settings.CleanRoom {
			needs = append(needs, need{"a command under `gates.clean_room`", run, "change that list"})
		}
	}
	for _, n := range needs {
		if program := firstProgram(n.script); program != "" {
			if _, err := proc.LookPath(program, "", s.environ); err != nil {
				return fmt.Sprintf("%s needs a program that is not installed: %s\nInstall it, or %s in dualring.yaml", n.who, program, n.cure)
			}
		}
	}
	return ""
}

// firstProgram names what a script is sure to look for on the PATH that it was given, and to fail without, or returns "".
func firstProgram(script string) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil || len(file.Stmts) == 0 {
		return ""
	}
	first := file.Stmts[0]
	for list, ok := first.Cmd.(*syntax.BinaryCmd); ok && list.Op == syntax.AndStmt; list, ok = first.Cmd.(*syntax.BinaryCmd) {
		first = list.X
	}
	command, ok := first.Cmd.(*syntax.CallExpr)
	if !ok || first.Negated || first.Background || len(command.Assigns) > 0 || len(command.Args) == 0 {
		return ""
	}
	if name := command.Args[0].Lit(); !strings.ContainsAny(name, `/\*?`) && !interp.IsBuiltin(name) {
		return name
	}
	return ""
}
