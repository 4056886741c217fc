// Package builtin wires the built-in languages and checks to the gate runner.
package builtin

import (
	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/gates/golang"
	"github.com/dualring/dualring/gates/javascript"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/python"
)

// New returns a runner with every built-in language.
func New(opts gates.Options) *gates.Runner {
	return gates.New(opts, []lang.Language{golang.New(), python.New(), javascript.New()})
}
