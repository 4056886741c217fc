package starter

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/dualring/dualring/internal/site"
	"github.com/dualring/dualring/internal/suite"
)

// keepSecretsOut redacts the words that a board stores, tells subjects and judges, and exports.
func (d *boardDraft) keepSecretsOut() error {
	redactor := site.Redactor(d.settings, os.Environ())
	d.Name = redactor.String(d.Name)
	named := map[string]bool{}
	for i := range d.Cases {
		c := &d.Cases[i]
		c.Redact(redactor.String)
		switch {
		case named[c.Name]:
			return fmt.Errorf("two cases are named %q once secrets are redacted: rename one", c.Name)
		case d.rescore == "" && hasCredentials(c.Start.Repo):
			return errors.New("the repositories' URL has credentials in it, which would be stored with the board: give them to git through a credential helper")
		}
		named[c.Name] = true
	}
	return nil
}

// hideAnswers closes the sandbox over what would give an answer away, and over the programs that stubs stand in for.
// A folder that the person made writable stays whole, as no file can be created beside a hidden one.
func (d *boardDraft) hideAnswers() {
	box := &d.settings.Sandbox
	writable := realPaths(box.Write)
	hidden := slices.DeleteFunc(slices.Clone(d.Hidden), func(path string) bool {
		return slices.ContainsFunc(writable, func(dir string) bool {
			_, inside := within(dir, path)
			return inside
		})
	})
	switch {
	case !box.Enabled:
		d.Exposed = "the sandbox was off, so the suite's own files could be read"
	case len(hidden) < len(d.Hidden):
		d.Exposed = "sandbox.write opens the suite's own files"
	default:
		d.Exposed = ""
	}
	slices.Sort(hidden)
	box.Hide = append(box.Hide, suite.Condense(hidden, realPaths(box.Read))...)
	stubbed := map[string]bool{}
	for _, c := range d.Cases {
		for name := range c.Stubs {
			if stubbed[name] {
				continue
			}
			stubbed[name] = true
			if program, err := exec.LookPath(name); err == nil {
				box.Hide = append(box.Hide, program)
			}
		}
	}
}

// realPaths resolves links, and leaves out what does not exist.
func realPaths(paths []string) (resolved []string) {
	for _, path := range paths {
		if path, err := filepath.EvalSymlinks(path); err == nil {
			resolved = append(resolved, path)
		}
	}
	return resolved
}
