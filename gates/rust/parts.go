package rust

import (
	"maps"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
)

// Parts implements lang.Refitter.
func (Rust) Parts(file, text string) ([]lang.Part, bool) {
	code := tokenize(text)
	if isAllTest(file, code) {
		return parts(code), true
	}
	var found []lang.Part
	for _, item := range testItems(code) {
		found = append(found, parts(item)...)
	}
	return found, true
}

func parts(code []token) []lang.Part {
	var tokens []script.Token
	for _, t := range code {
		kind := script.Mark
		if isWord(t) {
			kind = script.Word
		}
		tokens = append(tokens, script.Token{Kind: kind, Text: t.text, Start: t.start, End: t.start + len(t.text)})
	}
	return script.Braces{Binds: binds}.Parts(script.Nest(tokens))
}

func binds(code []script.Node) (map[string]string, bool) {
	at := script.Index(code, "use")
	if at < 0 || at > 0 && !code[0].Is("pub") {
		return nil, false
	}
	if end := script.Index(code, ";"); end > at {
		code = code[:end]
	}
	return useTree("", code[at+1:]), true
}

// useTree maps names to their paths. A glob has none: it gives way to every other declaration.
func useTree(prefix string, nodes []script.Node) map[string]string {
	bound := map[string]string{}
	for _, entry := range script.Commas(nodes) {
		last := entry[len(entry)-1]
		if last.Is("{") {
			maps.Copy(bound, useTree(prefix+script.Spell(entry[:len(entry)-1]), last.Inside))
		} else if !last.Is("*", "self", "_") {
			bound[last.Text] = prefix + script.Spell(entry)
		}
	}
	return bound
}
