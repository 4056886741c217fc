package rust

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/tool"
)

// Embedded implements lang.Embedder, for unit tests and documentation tests.
func (r Rust) Embedded(ctx context.Context, snapshot *lang.Snapshot, paths []string) map[string][]lang.Unit {
	found := map[string][]lang.Unit{}
	for _, file := range paths {
		if r.Role(file) != lang.Product && path.Ext(file) != ".md" {
			continue
		}
		content := []byte(tool.Text(ctx, snapshot, file))
		if isSource(file) {
			if found[file], _ = r.Outline(file, content); inLibrary(ctx, snapshot, file) {
				found[file] = append(found[file], docTests(content)...)
			}
		} else if units := examples(lang.Clean(content), "doc", 1); len(units) > 0 && included(ctx, snapshot, file) {
			found[file] = units
		}
	}
	return found
}

var (
	otherTarget = regexp.MustCompile(`^(src/main\.rs$|build\.rs$|(src/bin|examples|benches|tests)/)`)
	noDocTests  = regexp.MustCompile(`(?m)^\s*doctest\s*=\s*false`)
	includedDoc = regexp.MustCompile(`(?:doc\s*=\s*include_str|doctest)!\s*\(\s*(concat!\s*\(\s*env!\s*\(\s*"CARGO_MANIFEST_DIR"\s*\)\s*,\s*)?"([^"]+)"`)
)

// inLibrary reports whether Cargo tests a source file's documentation.
func inLibrary(ctx context.Context, snapshot *lang.Snapshot, file string) bool {
	manifest := tool.Nearest(snapshot, path.Dir(file), "Cargo.toml")
	crate, settings := path.Dir(manifest), tool.Text(ctx, snapshot, manifest)
	return manifest != "" && !otherTarget.MatchString(strings.TrimPrefix(file, crate+"/")) && !noDocTests.MatchString(settings) &&
		(snapshot.Has(path.Join(crate, "src/lib.rs")) || strings.Contains(settings, "[lib]"))
}

// included reports whether a library takes a file for its documentation.
func included(ctx context.Context, snapshot *lang.Snapshot, file string) bool {
	return slices.ContainsFunc(snapshot.Files, func(source string) bool {
		if !isSource(source) {
			return false
		}
		return slices.ContainsFunc(includedDoc.FindAllStringSubmatch(tool.Text(ctx, snapshot, source), -1), func(match []string) bool {
			from := source
			if match[1] != "" {
				from = tool.Nearest(snapshot, path.Dir(source), "Cargo.toml")
			}
			return path.Join(path.Dir(from), match[2]) == file && inLibrary(ctx, snapshot, source)
		})
	})
}

var (
	lineDoc   = regexp.MustCompile(`^//(?:!|/(?:[^/]|$))`)
	blockDoc  = regexp.MustCompile(`(?s)^/\*(?:!|\*[^*/]).*\*/$`)
	blockStar = regexp.MustCompile(`(?m)^[ \t]*\*( |$)`)
)

// docTests lists the examples in a source file's documentation comments.
func docTests(content []byte) []lang.Unit {
	source := lang.Clean(content)
	var units []lang.Unit
	var doc []string
	first, inner, code := 0, false, tokenize(source)
	flush := func() {
		name := "doc"
		if item, body := nextItem(code); !inner && len(doc) > 0 {
			_, declared := declaration(item[:body])
			name = strings.TrimSpace("doc " + declared.text)
		}
		units, doc = append(units, examples(unindented(doc), name, first)...), nil
	}
	for line := 1; source != ""; {
		size, isCode := nextToken(source)
		comment := source[:size]
		if isCode && len(doc) > 0 {
			flush()
		}
		if isCode {
			code = code[1:]
		} else if lineDoc.MatchString(comment) || blockDoc.MatchString(comment) {
			if len(doc) > 0 && inner != (comment[2] == '!') {
				flush()
			}
			if len(doc) == 0 {
				first, inner = line, comment[2] == '!'
			}
			body := strings.TrimSuffix(comment[3:], "\n")
			if comment[1] == '*' {
				body = blockStar.ReplaceAllString(strings.TrimSuffix(body, "*/"), " ")
			}
			doc = append(doc, strings.Split(body, "\n")...)
		}
		line, source = line+strings.Count(source[:size], "\n"), source[size:]
	}
	flush()
	return units
}

// unindented joins lines without the indentation that they share.
func unindented(lines []string) string {
	shared := -1
	for _, line := range lines {
		if rest := strings.TrimLeft(line, " \t"); rest != "" && (shared < 0 || len(line)-len(rest) < shared) {
			shared = len(line) - len(rest)
		}
	}
	var joined strings.Builder
	for _, line := range lines {
		joined.WriteString(line[min(max(shared, 0), len(line)):] + "\n")
	}
	return joined.String()
}

var (
	fenceWord  = regexp.MustCompile(`[\w-]+`)
	testMode   = regexp.MustCompile(`^(should_panic|no_run|compile_fail|test_harness|standalone_crate|edition\d+|E\d{4}|ignore-.*)$`)
	hiddenLine = regexp.MustCompile(`(?m)^[ \t]*#( |$)`)
)

// examples makes a unit of each block of Markdown that rustdoc tests.
func examples(markdown, name string, firstLine int) []lang.Unit {
	var units []lang.Unit
	source := []byte(markdown)
	_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering || node.Kind() != ast.KindFencedCodeBlock && node.Kind() != ast.KindCodeBlock || node.Lines().Len() == 0 {
			return ast.WalkContinue, nil
		}
		var words []string
		if fenced, ok := node.(*ast.FencedCodeBlock); ok && fenced.Info != nil {
			words = fenceWord.FindAllString(string(fenced.Info.Value(source)), -1)
		}
		modes := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !testMode.MatchString(word) })
		if !slices.Contains(words, "ignore") && (len(modes) == len(words) || slices.Contains(words, "rust")) {
			slices.Sort(modes)
			code := tokenize(hiddenLine.ReplaceAllString(string(node.Lines().Value(source)), ""))
			line := firstLine + strings.Count(markdown[:node.Lines().At(0).Start], "\n")
			units = append(units, lang.Unit{Name: name, Line: line, Example: true, Atoms: stages(modes, code)})
		}
		return ast.WalkContinue, nil
	})
	return units
}

var plainAssertion = regexp.MustCompile(`^assert(_eq|_ne)?!\(`)

// stages is an example, and then the same without each of its last assertions in turn. So it may gain assertions at its
// end, where they cannot help the old ones, and nothing else. With a mark such as should_panic they could.
func stages(modes []string, code []token) []string {
	const most = 100
	var ends []int // of the statements that only assertions follow
	for at := 0; at < len(code); {
		statement, _ := nextItem(code[at:])
		if len(modes) > 0 || !plainAssertion.MatchString(join(statement)) ||
			slices.ContainsFunc(statement, func(t token) bool { return t.text == "{" }) {
			ends = nil
		}
		at += len(statement)
		ends = append(ends, at)
	}
	if len(ends) == 0 || len(ends) > most {
		ends = []int{len(code)}
	}
	var found []string
	for _, end := range slices.Backward(ends) {
		found = append(found, strings.Join(slices.Concat(modes, []string{join(code[:end])}), " "))
	}
	return found
}
