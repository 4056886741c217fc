package java

import (
	"path"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
)

// Parts implements lang.Refitter.
func (Java) Parts(file, text string) ([]lang.Part, bool) {
	braces := script.Braces{Binds: binds}
	if path.Ext(file) != ".java" {
		braces.Ends = script.EndsWithLine
	}
	return braces.Parts(script.ParseBraces(text)), true
}

// binds has no name for a wildcard, which gives way to every other declaration.
func binds(code []script.Node) (map[string]string, bool) {
	if len(code) == 0 || !code[0].Is("import", "package") {
		return nil, false
	}
	if end := script.Index(code, ";"); end >= 0 {
		code = code[:end]
	}
	if last := code[len(code)-1]; code[0].Is("import") && last.Kind == script.Word {
		return map[string]string{last.Text: script.Spell(code)}, true
	}
	return nil, true
}
