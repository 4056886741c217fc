package swift

import (
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
)

// Parts implements lang.Refitter.
func (Swift) Parts(_, text string) ([]lang.Part, bool) {
	imports := func(code []script.Node) (map[string]string, bool) { return nil, len(code) > 0 && code[0].Is("import") }
	return script.Braces{Ends: script.EndsWithLine, Binds: imports}.Parts(script.ParseBraces(text)), true
}
