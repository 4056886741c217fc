package golang

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/tool"
	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/tree"
)

// swappedDependencies finds where the change puts other code in the place of a dependency.
func swappedDependencies(ctx context.Context, diff lang.Diff) ([]finding.Finding, error) {
	var found []finding.Finding
	var required map[string]bool
	for _, change := range diff.Changes {
		name := path.Base(change.Path)
		if change.Status == tree.Modified && vendored(change.Path) && path.Ext(name) == ".go" {
			edited, err := editedInVendor(ctx, diff, change.Path)
			if err != nil {
				return nil, err
			}
			found = append(found, edited...)
		}
		if name != "go.mod" && name != "go.work" || change.Status == tree.Deleted || ignored(change.Path) {
			continue
		}
		before, beforeErr := substitutes(ctx, diff.From, change.Path)
		after, afterErr := substitutes(ctx, diff.To, change.Path)
		var requiredErr error
		if required == nil {
			required, requiredErr = outsideModules(ctx, diff.From)
		}
		if err := errors.Join(beforeErr, afterErr, requiredErr); err != nil {
			return nil, err
		}
		for _, sub := range after {
			known := func(old substitute) bool { return old.module == sub.module && old.with == sub.with }
			if slices.ContainsFunc(before, known) || sub.with == sub.module || sub.used && !required[sub.module] {
				continue
			}
			f := swap(change.Path, sub.line, sub.module+" is replaced by "+sub.with)
			if !required[sub.module] {
				f.Severity, f.Suggestion = finding.Warning, "Check that the replacement is meant to stay."
			}
			found = append(found, f)
		}
	}
	return found, nil
}

func swap(file string, line int, detail string) finding.Finding {
	return finding.Finding{
		Severity: finding.Blocker, Rule: lang.RuleDependencySwap, File: file, Line: line, Detail: detail,
		Suggestion: `Use the dependency as it is published. If the task needs this, the blueprint must list the file under "Test Changes".`,
	}
}

// substitute is a replace directive, or the use of a folder in a workspace.
type substitute struct {
	module, with string
	line         int
	used         bool
}

func readIfThere(ctx context.Context, snapshot *lang.Snapshot, file string) ([]byte, error) {
	content, err := snapshot.Read(ctx, file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}

// substitutes reads a go.mod or go.work. One that does not parse has none, and fails the build.
func substitutes(ctx context.Context, snapshot *lang.Snapshot, file string) ([]substitute, error) {
	content, err := readIfThere(ctx, snapshot, file)
	if err != nil {
		return nil, err
	}
	var subs []substitute
	var replaces []*modfile.Replace
	if mod, err := modfile.Parse(file, content, nil); err == nil {
		replaces = mod.Replace
	} else if work, err := modfile.ParseWork(file, content, nil); err == nil {
		replaces = work.Replace
		for _, use := range work.Use {
			used, err := readIfThere(ctx, snapshot, path.Join(path.Dir(file), use.Path, "go.mod"))
			if err != nil {
				return nil, err
			}
			subs = append(subs, substitute{modfile.ModulePath(used), use.Path, use.Syntax.Start.Line, true})
		}
	}
	for _, replace := range replaces {
		subs = append(subs, substitute{replace.Old.Path, replace.New.Path, replace.Syntax.Start.Line, false})
	}
	return subs, nil
}

// selfContained returns a *lang.Unavailable if a module takes code from a folder beside the repository, which set-up has not made.
func selfContained(ctx context.Context, job lang.Job) error {
	manifest := path.Join(job.Project, "go.mod")
	mod, _ := modfile.ParseLax(manifest, []byte(tool.Text(ctx, job.Diff.To, manifest)), nil)
	work, err := workspace(ctx, job)
	if err != nil || mod == nil || lang.Aside(manifest) || job.Diff.To.Has(path.Join(path.Dir(cmp.Or(work, manifest)), "vendor/modules.txt")) {
		return err
	}
	for _, file := range []string{work, manifest} {
		subs, err := substitutes(ctx, job.Diff.To, file)
		if err != nil {
			return err
		}
		for _, sub := range subs {
			folder := path.Join(path.Dir(file), sub.with)
			needed := sub.used || slices.ContainsFunc(mod.Require, func(r *modfile.Require) bool { return r.Mod.Path == sub.module })
			if needed && lang.Within("..", folder) && !disk.Exists(job.Abs(folder+"/go.mod")) {
				return tool.Unavailable("%s:%d takes a module from %s, which is outside the repository, so no fresh clone can be built. "+
					"Require a published version, or commit the code with `go mod vendor` or as a submodule", file, sub.line, sub.with)
			}
			// A workspace's choice prevails.
			mod.Require = slices.DeleteFunc(mod.Require, func(r *modfile.Require) bool { return file == work && r.Mod.Path == sub.module })
		}
	}
	return nil
}

// outsideModules are the modules that a tree requires, other than those that it holds under their own names.
func outsideModules(ctx context.Context, snapshot *lang.Snapshot) (map[string]bool, error) {
	required := map[string]bool{}
	var own []string
	for _, file := range snapshot.Named("go.mod") {
		content, err := snapshot.Read(ctx, file)
		if err != nil {
			return nil, err
		}
		if mod, err := modfile.ParseLax(file, content, nil); err == nil && !ignored(file) {
			own = append(own, modfile.ModulePath(content))
			for _, require := range mod.Require {
				required[require.Mod.Path] = true
			}
		}
	}
	for _, module := range own {
		delete(required, module)
	}
	return required, nil
}

// editedInVendor reports a vendored file that changed while its module's version did not.
func editedInVendor(ctx context.Context, diff lang.Diff, file string) ([]finding.Finding, error) {
	before, inVendor, _ := strings.Cut("/"+file, "/vendor/")
	list := path.Join(".", before, "vendor/modules.txt")
	var versions [2]string
	for i, snapshot := range []*lang.Snapshot{diff.From, diff.To} {
		content, err := readIfThere(ctx, snapshot, list)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(content)) {
			if words := strings.Fields(line); len(words) > 2 && words[0] == "#" && lang.Within(words[1], inVendor) {
				versions[i] += line
			}
		}
	}
	// A module that is replaced by a folder changes with that folder.
	if versions[0] == "" || versions[0] != versions[1] || strings.Contains(versions[0], "=> .") {
		return nil, nil
	}
	return []finding.Finding{swap(file, 0, "this vendored file was edited, while its module's version stayed the same")}, nil
}
