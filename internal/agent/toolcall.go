package agent

import (
	"strings"
)

// toolInput is the union of the arguments that we understand in the CLIs' tools.
type toolInput struct {
	FilePath      string `json:"file_path"`
	CamelFilePath string `json:"filePath"`
	Path          string `json:"path"`
	DirPath       string `json:"dir_path"`
	Command       string `json:"command"`
	Pattern       string `json:"pattern"`
	PatchText     string `json:"patchText"`
}

// actions classes the tools of every agent.
var actions = map[string]Action{
	"Read": Read, "Glob": Read, "Grep": Read, "read": Read, "glob": Read, "grep": Read,
	"read_file": Read, "list_directory": Read, "grep_search": Read, "list_files": Read, "search": Read,
	"Edit": Edit, "Write": Edit, "edit": Edit, "write": Edit, "replace": Edit, "write_file": Edit, "apply_patch": Edit,
	"Bash": Shell, "bash": Shell, "run_shell_command": Shell, "exec_command": Shell,
}

func toolCall(id, tool string, input toolInput) Event {
	event := Event{Kind: ToolCall, ID: id, Tool: tool, Action: Other, Text: input.Command + input.Pattern}
	if action, known := actions[tool]; known {
		event.Action = action
	}
	if path := input.FilePath + input.CamelFilePath + input.Path + input.DirPath; path != "" {
		event.Paths = []string{path}
	}
	if tool == "apply_patch" {
		event.Text = ""
		event.Paths = append(event.Paths, patchPaths(input.Command+input.PatchText)...)
	}
	return event
}

func patchPaths(patch string) (paths []string) {
	for line := range strings.Lines(patch) {
		for _, mark := range []string{"*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "} {
			if path, found := strings.CutPrefix(strings.TrimSpace(line), mark); found {
				paths = append(paths, path)
			}
		}
	}
	return paths
}
