package javascript

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
	"github.com/dualring/dualring/gates/tool"
)

// Survey implements lang.Surveyor. Set-up has not run, so it goes by the manifests and by PATH.
func (js *JavaScript) Survey(_ context.Context, job lang.Job) []lang.Prospect {
	p := js.project(job)
	gap := func(note, install string) []lang.Prospect {
		return []lang.Prospect{{Gate: js.Name() + "-test", Outlook: lang.Gap, Required: true, Note: note, Install: install}}
	}
	missing := func(name string) bool { return !tool.Program{Name: name}.Installed(job) }
	m, _ := p.manager()
	s := p.testScript(p.testFiles())
	switch {
	case missing("node"):
		return gap("node is not on PATH", "nvm install --lts")
	case missing(m.name) && (p.declaresAny() || len(js.Commands(job)) > 0):
		return gap("the project uses "+m.name+", which is not on PATH", "npm install --global "+m.name)
	case s.runner == "" || s.runner == node || s.runner == anyTap || p.declaresAny() && p.mayBring(s.program()):
	case s.runner == ava || s.runner == tape || missing(s.program()): // the tests import those two
		return gap("the tests need "+s.program()+", which the project does not declare", m.name+" add -D "+s.program())
	}
	return nil
}

// declaresAny reports whether set-up has anything to install.
func (p project) declaresAny() bool {
	members := p.members(p.Project)
	return len(members) > 1 || slices.ContainsFunc(members, func(dir string) bool { return len(p.manifests[dir].needs()) > 0 })
}

// mayBring reports whether set-up could install a package. Without a lock file, any other may depend on it.
func (p project) mayBring(name string) bool {
	_, lock := p.manager()
	return p.declares(name) || lock == "" || path.Ext(lock) == ".lockb" || strings.Contains(script.Text(p.tree, lock), name)
}
