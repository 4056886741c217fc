package javascript

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/script"
	"github.com/dualring/dualring/internal/finding"
)

var (
	tscError = regexp.MustCompile(`(?m)^(?:(?P<file>\S[^\n]*?)\((?P<line>\d+),\d+\): )?error (?P<rule>TS\d+): (?P<text>.*(?:\n  .*)*)`)
	typed    = regexp.MustCompile(`\.([cm]?tsx?|vue)$`)
)

func (js *JavaScript) runTsc(ctx context.Context, p project, files []string) ([]finding.Finding, error) {
	config := typescript.Settings(p.tree, p.Project)
	nodes := parse([]byte(script.Text(p.tree, config)))
	// Settings at the root of a workspace often only serve its members, which check themselves.
	if len(setting(nodes, "checkJs").Atoms) == 0 && !slices.ContainsFunc(files, func(file string) bool { return typed.MatchString(file) && role(file) != lang.Settings }) {
		return nil, nil
	}
	if err := js.buildOthers(ctx, p); err != nil {
		return nil, err
	}
	argv := []string{"tsc"}
	if p.installed("vue-tsc") {
		argv[0] = "vue-tsc"
	}
	owner, at := p.Project, p.at(typescript)
	var answer script.Answer
	var err error
	if len(setting(nodes, "references").Atoms) > 0 {
		js.mu.Lock() // it writes the output of other packages
		defer js.mu.Unlock()
		js.emitting.Lock()
		defer js.emitting.Unlock()
		answer, err = at.Ask(ctx, append(argv, "--build", "--force", "--pretty", "false")...)
	} else {
		answer, err = js.recheck(ctx, at, append(argv, "--noEmit", "--pretty", "false"))
	}
	if err != nil {
		return nil, err
	}
	found, err := at.Complaints(answer, tscError)
	if slices.ContainsFunc(found, func(f finding.Finding) bool { return !isSource(f.File) }) { // its settings stopped it
		return nil, answer.Failure()
	}
	return slices.DeleteFunc(found, func(f finding.Finding) bool { return lang.Owner(p.dirs, f.File) != owner && !script.Foreign(f.File) }), err
}

// refusedOption is how TypeScript before version 4 says that it cannot check incrementally.
var refusedOption = regexp.MustCompile(`error TS50(23|53):`)

// recheck has tsc look only at what has changed since it last ran, which it tells by the files' hashes.
func (js *JavaScript) recheck(ctx context.Context, p project, argv []string) (script.Answer, error) {
	dir, err := os.MkdirTemp(p.Scratch, "tsc-")
	if err != nil {
		return script.Answer{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	key, file := p.Abs(p.Project), filepath.Join(dir, "last.tsbuildinfo")
	kept, _ := js.checked.Load(key)
	if last, known := kept.(buildInfo); known && last.serves(ctx, p.tree) {
		if err := os.WriteFile(file, last.content, 0o600); err != nil {
			return script.Answer{}, err
		}
	}
	answer, err := p.Ask(ctx, slices.Concat(argv, []string{"--incremental", "--tsBuildInfoFile", file, "--assumeChangesOnlyAffectDirectDependencies", "false"})...)
	if err != nil || ctx.Err() != nil {
		return answer, err
	} else if refusedOption.Match(answer.Stdout) {
		return p.Ask(ctx, argv...)
	}
	js.checked.Store(key, buildInfo{p.tree, script.ReadResult(file)})
	return answer, nil
}

// buildInfo is what tsc has learnt of a tree.
type buildInfo struct {
	tree    *lang.Snapshot
	content []byte
}

var (
	isModule = regexp.MustCompile(`(?m)^(import|export)[\s{*]|\bmodule\.exports\b`)
	ambient  = regexp.MustCompile(`\bdeclare\s+(global|module)\b|<reference\b|\bexport\s+as\s+namespace\b`)
)

// serves reports whether another tree differs only inside modules that reach other files by being imported.
// tsc does not look again at the users of a global or an augmentation that has gone, also with an import.
func (b buildInfo) serves(ctx context.Context, now *lang.Snapshot) bool {
	diff, err := b.tree.To(ctx, now.ID)
	return err == nil && !slices.ContainsFunc(diff.Paths(), func(file string) bool {
		before, after := script.Text(b.tree, file), script.Text(now, file)
		contained := func(text string) bool { return isModule.MatchString(text) && !ambient.MatchString(text) }
		return !isSource(file) || !contained(before) || !contained(after) ||
			!slices.Equal(importStatement.FindAllString(before, -1), importStatement.FindAllString(after, -1))
	})
}
