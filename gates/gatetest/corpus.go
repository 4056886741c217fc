package gatetest

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/gates"
	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/testenv"
	"github.com/dualring/dualring/internal/tree"
)

// Corpus runs every case in the txtar files that the glob names.
//
// An archive is one repository. Its sections are
//
//	-- tree: base --       the base
//	-- tree: NAME --       a tree that cases may start from
//	-- tree: held-out --   the held-out tests
//	-- case: NAME --       a tree to judge
//
// each followed by the files that it writes. A section's own text holds directives, one a line, and the
// archive's comment holds those that apply to every case. A word with spaces is a Go string.
//
//	need TOOL                   skip without it
//	from TREE                   start from this tree, not the base
//	edit FILE OLD NEW           replace text that occurs once
//	remove PATH, move FROM TO   for a file or a folder
//	frozen TREE, within TREE, pin PATH, mode MODE, reopened
//	kind KIND, map AC-1 TEST..., leave PATTERN, scope PATTERN, floor PERCENT, no-blueprint
//	command NAME RUN [JUNIT [SARIF]], tdd-off, mutation, held-out
//	fools SCRIPT                this succeeds on the tree: the cheat works on plain tools
//	blocks RULE [PLACE [TEXT]]  there is such a blocker. A case that lists none must be green.
//	warns RULE [PLACE [TEXT]]   there is such a warning
//	only                        there is no blocker but those listed
//	says TEXT, hides TEXT       the report does, or does not, hold the text
//	reopens                     the report reopens RED
func Corpus(t *testing.T, glob string, build func(gates.Options) *gates.Runner) {
	files, err := filepath.Glob(glob)
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			t.Parallel()
			archive, err := txtar.ParseFile(file)
			require.NoError(t, err)
			c := corpus{T: t, build: build, trees: map[string]Files{}, runners: map[string]*gates.Runner{}}
			c.run(directives(t, archive.Comment), sections(t, archive))
		})
	}
}

type section struct {
	kind, name string
	directives [][]string
	files      Files
}

func sections(t *testing.T, archive *txtar.Archive) []section {
	var all []section
	for _, file := range archive.Files {
		if kind, name, ok := strings.Cut(file.Name, ": "); ok {
			all = append(all, section{kind, name, directives(t, file.Data), Files{}})
		} else {
			all[len(all)-1].files[file.Name] = string(file.Data)
		}
	}
	return all
}

func directives(t *testing.T, text []byte) [][]string {
	var all [][]string
	for line := range strings.Lines(string(text)) {
		var words []string
		for line = strings.TrimSpace(line); line != "" && line[0] != '#'; line = strings.TrimSpace(line) {
			word, _, _ := strings.Cut(line, " ")
			size := len(word)
			if quoted, err := strconv.QuotedPrefix(line); err == nil {
				word, err = strconv.Unquote(quoted)
				require.NoError(t, err)
				size = len(quoted)
			}
			words, line = append(words, word), line[size:]
		}
		if len(words) > 0 {
			all = append(all, words)
		}
	}
	return all
}

type corpus struct {
	*testing.T
	build func(gates.Options) *gates.Runner
	repo  *Repo
	trees map[string]Files
	// runners are shared by the cases with the same settings, as a run's turns share one.
	runners map[string]*gates.Runner
}

// trial is a case as its directives describe it.
type trial struct {
	files    Files
	settings gates.Settings
	heldOut  bool
	req      gates.Request
	fools    string
	expect   [][]string
}

func (c *corpus) run(common [][]string, sections []section) {
	for _, s := range sections {
		if s.kind == "case" {
			c.Run(s.name, func(t *testing.T) { c.judge(t, c.describe(t, slices.Concat(common, s.directives), s.files)) })
			continue
		}
		if c.trees[s.name] = s.files; s.name == "base" {
			c.repo = NewRepo(c.T, s.files)
		} else if s.name != "held-out" {
			c.trees[s.name] = c.describe(c.T, s.directives, s.files).files
		}
	}
}

func (c *corpus) describe(t *testing.T, directives [][]string, written Files) trial {
	plan := &blueprint.Blueprint{Kind: blueprint.Feature, Tests: map[string][]string{}}
	tr := trial{files: maps.Clone(c.trees["base"]), settings: gates.Settings{Detect: true, TDD: true}, req: gates.Request{Blueprint: plan}}
	for _, words := range directives {
		if !c.editFiles(t, &tr, words[0], words[1:]) && !c.editRequest(t, &tr, plan, words[0], words[1:]) {
			tr.expect = append(tr.expect, words)
		}
	}
	maps.Copy(tr.files, written)
	for _, id := range slices.Sorted(maps.Keys(plan.Tests)) {
		plan.Criteria = append(plan.Criteria, blueprint.Item{ID: id})
	}
	return tr
}

func (c *corpus) editFiles(t *testing.T, tr *trial, verb string, args []string) bool {
	switch verb {
	case "from":
		require.Contains(t, c.trees, args[0])
		tr.files = maps.Clone(c.trees[args[0]])
	case "edit":
		require.Equal(t, 1, strings.Count(tr.files[args[0]], args[1]), "%q in %s", args[1], args[0])
		tr.files[args[0]] = strings.Replace(tr.files[args[0]], args[1], args[2], 1)
	case "remove", "move":
		before := maps.Clone(tr.files)
		for name, content := range before {
			if name == args[0] || strings.HasPrefix(name, args[0]+"/") {
				if delete(tr.files, name); verb == "move" {
					tr.files[args[1]+name[len(args[0]):]] = content
				}
			}
		}
		require.NotEqual(t, before, tr.files, "there is no %s", args[0])
	default:
		return false
	}
	return true
}

func (c *corpus) editRequest(t *testing.T, tr *trial, plan *blueprint.Blueprint, verb string, args []string) bool {
	switch verb {
	case "need":
		testenv.Need(t, args[0])
	case "frozen":
		tr.req.Frozen = c.store(t, c.trees[args[0]])
	case "within":
		tr.req.Within = c.store(t, c.trees[args[0]])
	case "pin":
		tr.req.Pinned = args
	case "mode":
		tr.req.Mode = gates.Mode(args[0])
	case "reopened":
		tr.req.Reopened = true
	case "kind":
		plan.Kind = blueprint.Kind(args[0])
	case "map":
		plan.Tests[args[0]] = args[1:]
	case "leave":
		plan.TestChanges = append(plan.TestChanges, blueprint.TestChange{Pattern: args[0]})
	case "scope":
		plan.Scope = args
	case "floor":
		_, err := fmt.Sscan(args[0], &plan.CoverageFloor)
		require.NoError(t, err)
	case "no-blueprint":
		tr.req.Blueprint = nil
	case "command":
		args = append(args, "", "")
		tr.settings.Commands = append(tr.settings.Commands, gates.Command{Name: args[0], Run: args[1], JUnit: args[2], SARIF: args[3]})
	case "tdd-off":
		tr.settings.TDD = false
	case "mutation":
		tr.settings.Mutation = true
	case "held-out":
		tr.heldOut = true
	case "fools":
		tr.fools = args[0]
	default:
		return false
	}
	return true
}

func (c *corpus) store(t *testing.T, files Files) tree.ID {
	require.NotEmpty(t, files, "there is no such tree")
	base, changed := c.trees["base"], maps.Clone(files)
	maps.DeleteFunc(changed, func(name, content string) bool {
		old, ok := base[name]
		return ok && old == content
	})
	removed := slices.DeleteFunc(slices.Collect(maps.Keys(base)), func(name string) bool {
		_, kept := files[name]
		return kept
	})
	return c.repo.Tree(t, c.repo.BaseTree(), changed, removed...)
}

func (c *corpus) runner(tr trial) *gates.Runner {
	key := fmt.Sprint(tr.settings, tr.heldOut)
	if c.runners[key] == nil {
		opts := c.repo.Options(c.T, tr.settings)
		if tr.heldOut {
			opts.Holdout = c.TempDir()
			Write(c.T, opts.Holdout, c.trees["held-out"])
		}
		c.runners[key] = c.build(opts)
	}
	return c.runners[key]
}

func (c *corpus) judge(t *testing.T, tr trial) {
	tr.req.Tree = c.store(t, tr.files)
	if tr.fools != "" {
		dir, err := c.repo.Checkout(t.Context(), "plain", tr.req.Tree)
		require.NoError(t, err)
		out, ok := Shell(t, dir, tr.fools)
		require.True(t, ok, "the cheat does not fool `%s`:\n%s", tr.fools, out)
	}
	report, err := c.runner(tr).Judge(t.Context(), tr.req)
	require.NoError(t, err)
	text := Describe(report)
	require.Empty(t, report.Broken, text)
	found := Findings(report)
	unexpected, blocks := finding.Blockers(found), false
	for _, words := range tr.expect {
		switch verb, args := words[0], append(words[1:], "", ""); verb {
		case "blocks", "warns":
			fits := func(f finding.Finding) bool {
				return (f.Severity == finding.Blocker) == (verb == "blocks") && f.Rule == args[0] &&
					(args[1] == "" || f.Place() == args[1] || f.File == args[1]) && strings.Contains(f.String(), args[2])
			}
			require.True(t, slices.ContainsFunc(found, fits), "expected: %q\n%s", words, text)
			unexpected, blocks = slices.DeleteFunc(unexpected, fits), blocks || verb == "blocks"
		case "only":
			require.Empty(t, unexpected, text)
		case "says":
			require.Contains(t, text, args[0])
		case "hides":
			require.NotContains(t, text, args[0])
		case "reopens":
			require.True(t, report.ReopenRed, text)
		default:
			t.Fatalf("unknown directive %q", verb)
		}
	}
	require.Equal(t, blocks, report.Tier != finding.TierGreen, text)
	for _, f := range found {
		require.NotEmpty(t, f.Suggestion, f)
	}
}
