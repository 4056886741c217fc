package gates

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
)

// EditDenial says why an agent's hook should refuse an edit to a file of the repository, or returns "".
// The request's Tree is not used. It is a courtesy that saves a turn: Judge holds whatever a hook does.
func (r *Runner) EditDenial(ctx context.Context, req Request, file string) string {
	file = path.Clean(file)
	role, _ := r.roles.Of(file)
	deny := func(f finding.Finding) string { return file + ": " + f.Detail + ". " + f.Suggestion }
	if f, forbidden := forbiddenChange(req, file, role); forbidden {
		return deny(f)
	}
	if req.Within != "" {
		if within, err := r.diff(ctx, r.opts.Base, req.Within); err == nil && !slices.Contains(within.Paths(), file) {
			return deny(outsideDiff(file))
		}
	}
	freeze, id, err := r.freeze(ctx, req)
	if err != nil || freeze.Leave.File(file) || !role.TestSide() && !freeze.Scripts[file] {
		return ""
	}
	frozen, err := r.anchor(ctx, id)
	if err != nil || !frozen.Has(file) && !freeze.Scripts[file] {
		return ""
	}
	const wayOut = ` If the task needs it to change, ask for that under "test_changes" in your answer.`
	if role != lang.TestCode || freeze.Scripts[file] {
		return file + " decides how the work is judged, and is frozen." + wayOut
	}
	content, _ := frozen.Read(ctx, file)
	units, parses := r.roles.Outline(file, content)
	if !parses || slices.ContainsFunc(units, func(u lang.Unit) bool {
		return u.Name != "" && freeze.Leave.Test(lang.Test{Suite: path.Dir(file), Name: u.Name, File: file})
	}) {
		return ""
	}
	return file + " holds frozen tests. Add tests in a new file, and change the product code to pass these." + wayOut
}

// CheckEdit is the fast gate on one file in the agent's folder. It starts no process.
func (r *Runner) CheckEdit(_ context.Context, dir, file string) []finding.Finding {
	_, language := r.roles.Of(path.Clean(file))
	checker, ok := language.(lang.EditChecker)
	if !ok || !r.opts.Settings.Detect || r.skips(language.Name()+"-format") {
		return nil
	}
	content, err := lang.Job{Root: dir}.ReadFile(file)
	if err != nil {
		return nil
	}
	found := checker.CheckEdit(path.Clean(file), content)
	for i := range found {
		found[i].Gate, found[i].Detail = language.Name()+"-format", strings.TrimSpace(r.redactor.String(found[i].Detail))
	}
	return found
}
