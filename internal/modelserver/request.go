package modelserver

import (
	"cmp"
	"encoding/json"
	"strings"
)

// request is the union of the four formats' requests.
type request struct {
	Model             string
	Stream            bool
	System            nodes
	SystemInstruction node
	Instructions      string
	// The conversation, under each format's name for it.
	Messages, Input, Contents nodes
	Tools                     []tool
}

// node is a message, or a part of one.
type node struct {
	Type, Role, Text       string
	Content, Parts, Output nodes
	FunctionResponse       *struct{ Response json.RawMessage }
	Tools                  []tool
}

// nodes is a list, for which every format also allows a string.
type nodes []node

func (n *nodes) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*n = nodes{{}}
		return json.Unmarshal(data, &(*n)[0].Text)
	}
	return json.Unmarshal(data, (*[]node)(n))
}

type tool struct {
	Name                        string
	Function                    struct{ Name string }
	Tools, FunctionDeclarations []tool
}

func (r request) turn() Turn {
	turn := Turn{Model: r.Model, Prompt: r.Instructions}
	turn.offer(r.Tools)
	for _, list := range []nodes{r.System, r.SystemInstruction.Parts, r.Messages, r.Input, r.Contents} {
		turn.take(list)
	}
	return turn
}

func (t *Turn) offer(tools []tool) {
	for _, tool := range tools {
		if name := cmp.Or(tool.Name, tool.Function.Name); name != "" {
			t.Tools = append(t.Tools, name)
		}
		t.offer(tool.Tools)
		t.offer(tool.FunctionDeclarations)
	}
}

func (t *Turn) take(list nodes) {
	for _, n := range list {
		switch {
		case n.Role == "assistant" || n.Role == "model":
		case n.FunctionResponse != nil:
			t.Results = append(t.Results, string(n.FunctionResponse.Response))
		case n.Role == "tool" || n.Type == "tool_result" || strings.HasSuffix(n.Type, "_call_output"):
			var result Turn
			result.take(append(n.Content, n.Output...))
			t.Results = append(t.Results, result.Prompt)
		case n.Text != "":
			t.Prompt += n.Text + "\n"
		default:
			t.offer(n.Tools)
			t.take(append(n.Content, n.Parts...))
		}
	}
}
