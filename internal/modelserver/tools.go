package modelserver

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// reply is a step in one agent's terms: text, or a call of a tool.
type reply struct {
	id, text, tool string
	// input is the tool's JSON arguments, or its raw text if freeform.
	input    string
	freeform bool
}

const structuredOutput = "StructuredOutput"

// toolset names an agent's tools and their arguments.
type toolset struct{ read, write, edit, shell, path, old, replacement string }

// Each is recognised by a tool that none before it has.
var toolsets = []struct {
	mark string
	toolset
}{
	{"Read", toolset{"Read", "Write", "Edit", "Bash", "file_path", "old_string", "new_string"}},
	{"list_directory", toolset{"read_file", "write_file", "replace", "run_shell_command", "file_path", "old_string", "new_string"}},
	{"read", toolset{"read", "write", "edit", "bash", "filePath", "oldString", "newString"}},
	{"read_file", toolset{"read_file", "write_file", "edit_file", "shell", "path", "old", "new"}},
}

func (s Step) reply(turn Turn) reply {
	switch {
	case s.action == answer && slices.Contains(turn.Tools, structuredOutput):
		return reply{tool: structuredOutput, input: s.text}
	case s.action == say || s.action == answer:
		return reply{text: s.text}
	}
	for _, set := range toolsets {
		if slices.Contains(turn.Tools, set.mark) {
			return s.callIn(set.toolset)
		}
	}
	return s.codexCall(!slices.Contains(turn.Tools, "exec_command"))
}

func (s Step) callIn(set toolset) reply {
	tool, arguments := set.read, map[string]string{set.path: s.path}
	switch s.action {
	case write:
		tool, arguments["content"] = set.write, s.text
	case edit:
		tool, arguments[set.old], arguments[set.replacement] = set.edit, s.old, s.text
		if tool == "replace" {
			arguments["instruction"] = "scripted edit"
		}
	case shell:
		tool, arguments = set.shell, map[string]string{"command": s.text, "description": "scripted command"}
	default:
	}
	return reply{tool: tool, input: encode(arguments)}
}

// codexCall patches or runs a command. In code mode, Codex's models do both from JavaScript.
func (s Step) codexCall(codeMode bool) reply {
	prefixed := func(mark, text string) string {
		return mark + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+mark) + "\n"
	}
	patch := func(body string) reply {
		return reply{tool: "apply_patch", input: "*** Begin Patch\n" + body + "*** End Patch\n", freeform: true}
	}
	run := func(command string) reply {
		return reply{tool: "exec_command", input: encode(map[string]string{"cmd": command})}
	}
	r := run(s.text)
	switch s.action {
	case read:
		r = run("cat '" + s.path + "'")
	case write:
		r = patch("*** Add File: " + s.path + "\n" + prefixed("+", s.text))
	case edit:
		r = patch("*** Update File: " + s.path + "\n@@\n" + prefixed("-", s.old) + prefixed("+", s.text))
	default:
	}
	if !codeMode {
		return r
	}
	if r.freeform {
		r.input = encode(r.input)
	}
	return reply{tool: "exec", input: fmt.Sprintf("text(await tools.%s(%s))", r.tool, r.input), freeform: true}
}

func encode[T string | map[string]string](value T) string {
	data, _ := json.Marshal(value) // Strings always encode.
	return string(data)
}
