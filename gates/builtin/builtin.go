// Package builtin wires the built-in languages and checks to the gate runner.
package builtin

import (
	"slices"

	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/gates/advisory"
	"github.com/dualring/dualring/gates/contract"
	"github.com/dualring/dualring/gates/golang"
	"github.com/dualring/dualring/gates/java"
	"github.com/dualring/dualring/gates/javascript"
	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/python"
	"github.com/dualring/dualring/gates/rust"
	"github.com/dualring/dualring/gates/secrets"
	"github.com/dualring/dualring/gates/swift"
)

// New returns a runner with every built-in language and check.
func New(opts gates.Options) *gates.Runner {
	languages := []lang.Language{golang.New(), surveyedPython{python.New()}, surveyedJavaScript{javascript.New()}, rust.Rust{}, java.Java{}, swift.Swift{}}
	return gates.New(opts, languages, slices.Concat(secrets.Checks(languages), []lang.Check{contract.Check()}, advisory.Checks())...)
}
