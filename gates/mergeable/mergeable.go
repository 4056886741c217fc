// Package mergeable finds what makes a branch unfit to merge, though every test may pass on it.
package mergeable

import (
	"bytes"
	"context"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/internal/finding"
	"github.com/dualring/dualring/internal/tree"
)

// Check judges what a change brings in. A file that may be odd on purpose, as meant says, only warns.
func Check(ctx context.Context, diff lang.Diff, meant func(tree.Change) bool) ([]finding.Finding, error) {
	var all []finding.Finding
	for _, change := range diff.Changes {
		if change.Status == tree.Deleted {
			continue
		}
		now, err := diff.To.Read(ctx, change.Path)
		if err != nil && !change.Submodule {
			all = append(all, finding.Finding{Severity: finding.Warning, Rule: RuleUnread, File: change.Path, Detail: "this file was not searched: " + err.Error()})
		}
		found := inContent(change, now)
		if len(found) > 0 && !change.Link {
			old, _ := diff.From.Read(ctx, change.Path)
			found = lang.OnlyNew(inContent(change, old), found, func(string) bool { return false })
		}
		if change.Status == tree.Added {
			found = append(found, caseTwins(diff, change.Path)...)
		}
		for _, f := range found {
			f.Severity, f.File = finding.Blocker, change.Path
			switch {
			case f.Rule == ruleConflict && change.Status != tree.Added: // merges leave theirs in old files, whoever may change those
			case meant(change):
				f.Severity = finding.Warning
			default:
				f.Suggestion += ` If it is meant, the blueprint must list the file under "Test Changes".`
			}
			all = append(all, f)
		}
	}
	return all, ctx.Err()
}

const (
	// Gate is the name under which these findings are reported.
	Gate = "mergeable"
	// RuleUnread marks a file that could not be judged.
	RuleUnread   = "unread"
	ruleConflict = "conflict"
)

// Conflict is the finding for a file that a merge left unresolved.
func Conflict(file string) finding.Finding {
	return finding.Finding{
		Gate: Gate, Severity: finding.Blocker, Rule: ruleConflict, File: file,
		Detail: "This task and another changed it in ways that conflict.", Suggestion: conflictCure,
	}
}

const conflictCure = "Keep what both sides meant, and remove the markers."

var (
	marker = regexp.MustCompile(`(?m)^\x{feff}?(<{7}|>{7}) \S|^<{7} ?\r?\n(?s:.*?)^={7}\r?\n(?s:.*?)^>{7} ?\r?$`)
	// programs are the starts of ELF, Mach-O, Windows and Java binaries, and of libraries of them.
	programs = []string{"\x7fELF", "\xcf\xfa\xed\xfe", "\xce\xfa\xed\xfe", "\xca\xfe\xba\xbe", "MZ\x90\x00", "MZx\x00", "!<arch>\n"}
	// localPaths has, for the names of manifests, how each refers to a folder of one machine.
	localPaths = map[*regexp.Regexp]*regexp.Regexp{
		regexp.MustCompile(`^go\.(mod|work)$`): regexp.MustCompile(`(?m)(=>|^use|^)[ \t]*"?/[^/\s]\S*`),
		regexp.MustCompile(`^(package(-lock)?\.json|composer\.json|pnpm-.*\.yaml|yarn\.lock|tsconfig.*\.json)$`): regexp.MustCompile(
			`\b(file|link|portal):(//|~)?/[^/\s]\S*|"/(home|Users|root)/[^"/]+/[^"]*"`),
		regexp.MustCompile(`^(Cargo|pyproject)\.toml$|^(uv|poetry)\.lock$|^Pipfile$|^Gemfile$|^Package\.swift$|^pubspec\.yaml$|^mix\.exs$`): regexp.MustCompile(
			`([{(,] *(path|editable|directory) *(=>|[=:]) *["']?~?/[^/\s]+|\bpath *[=:] *["']?(~|/(home|Users|root|tmp|var|mnt|opt|srv|private)))/\S*|\bfile://(localhost)?/[^$\s]\S*`),
		regexp.MustCompile(`requirements.*\.(txt|in)$|^setup\.(py|cfg)$`): regexp.MustCompile(
			`(?m)^(-[efrc]|--(editable|find-links))?[ =]*~?/[^/\s]\S*|\bfile://(localhost)?/[^$\s]\S*`),
		regexp.MustCompile(`^pom\.xml$|\.gradle(\.kts)?$|\.csproj$`): regexp.MustCompile(
			`<(systemPath|relativePath|module|HintPath)>\s*/[^<]+|\bfile:(//)?/[^$\s/]\S*|\b(files?|fileTree|includeBuild)[( ]+["']/[^"']+`),
	}
)

func inContent(change tree.Change, content []byte) (found []finding.Finding) {
	add := func(rule string, at int, detail, cure string) {
		f := finding.Finding{Rule: rule, Detail: detail, Suggestion: cure}
		if at >= 0 {
			f.Line = 1 + bytes.Count(content[:at], []byte("\n"))
		}
		found = append(found, f)
	}
	if change.Link {
		if target := string(content); path.IsAbs(target) || !filepath.IsLocal(path.Join(path.Dir(change.Path), target)) {
			add("link-out-of-tree", -1, "this link leads out of the repository, to "+target, "Delete it, or link to a file of the repository by a relative path.")
		}
		return found
	}
	if slices.ContainsFunc(programs, func(magic string) bool { return bytes.HasPrefix(content, []byte(magic)) }) {
		add("stray-executable", -1, "this is a compiled program", "Delete it, and have git ignore what the build makes.")
		return found
	}
	const most = 20
	if bytes.Contains(content, []byte("<<<<<<<")) || bytes.Contains(content, []byte(">>>>>>>")) {
		for _, at := range marker.FindAllIndex(content, most) {
			add(ruleConflict, at[0], "this is the marker of a merge conflict", conflictCure)
		}
	}
	for manifest, local := range localPaths {
		if !manifest.MatchString(path.Base(change.Path)) {
			continue
		}
		for _, at := range local.FindAllIndex(content, most) {
			add("local-path", at[0], "this names a folder of one machine: "+strings.TrimSpace(string(content[at[0]:at[1]])),
				"Depend on a published version, or on a folder of the repository by a relative path.")
		}
	}
	return found
}

// caseTwins finds a name on the way to a new file that another differs from only in case, as macOS and Windows cannot hold both.
func caseTwins(diff lang.Diff, file string) []finding.Finding {
	for name := range lang.Ancestors(file + "/.x") {
		if name == "." || diff.From.Has(name) || len(diff.From.Under(name)) > 0 {
			break
		}
		for _, other := range diff.To.Under(path.Dir(name)) {
			if len(other) < len(name) || len(other) > len(name) && other[len(name)] != '/' {
				continue
			}
			if twin := other[:len(name)]; twin != name && strings.EqualFold(twin, name) {
				return []finding.Finding{{Rule: "case-twin", Detail: name + " and " + twin + " differ only in case", Suggestion: "Use one spelling, or another name."}}
			}
		}
	}
	return nil
}
