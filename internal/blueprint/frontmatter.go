package blueprint

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// frontMatter allows blank lines and a title above it, as people leave them.
var frontMatter = regexp.MustCompile(`(?s)\A(?:[^\n]*\n){0,6}?(---[ \t]*\n\s*(\w+ *:.*?)\n(?:---|\.\.\.)[ \t]*)(?:\n|\z)`)

var strictMark = regexp.MustCompile(`(?i)\s*\(strict\)$`)

var kinds = []Kind{Feature, Fix, Refactor, Upgrade, Docs, Tests}

// takeFrontMatter reads it, and returns the document with it blanked so that lines keep their numbers.
func (p *parser) takeFrontMatter(document string) string {
	at := frontMatter.FindStringSubmatchIndex(document)
	if at == nil {
		return document
	}
	above := strings.Count(document[:at[4]], "\n")
	var fields map[string]yaml.Node
	if err := yaml.Unmarshal([]byte(strings.Repeat("\n", above)+document[at[4]:at[5]]), &fields); err != nil {
		p.fail(0, "the front matter is not valid YAML (quote a value that holds a colon): %v", err)
	}
	for key, node := range fields {
		p.setField(strings.ToLower(key), strings.TrimSpace(node.Value), node.Line)
	}
	return document[:at[2]] + strings.Repeat("\n", strings.Count(document[at[2]:at[3]], "\n")) + document[at[3]:]
}

func (p *parser) setField(key, value string, line int) {
	if isNothing(value) || value == "null" || value == "~" {
		return
	}
	switch key {
	case "blueprint_version":
		p.Version = strings.ToLower(value)
		if value[0] >= '0' && value[0] <= '9' {
			p.Version = "v" + value
		}
	case "task":
		p.Task = value
	case "kind":
		p.Kind = Kind(strings.ToLower(value))
		if !slices.Contains(kinds, p.Kind) {
			p.fail(line, "kind %q is unknown: use one of %v", value, kinds)
		}
	case "size":
		p.Small = strings.EqualFold(value, "small")
	case "visual_ref":
		p.VisualRef = strictMark.ReplaceAllString(value, "")
		p.VisualStrict = p.VisualStrict || p.VisualRef != value
	case "visual_strict":
		p.VisualStrict = p.VisualStrict || strings.EqualFold(value, "true") || strings.EqualFold(value, "yes")
	}
}
