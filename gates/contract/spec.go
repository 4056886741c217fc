package contract

import (
	"context"
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/dualring/dualring/gates/lang"
	"github.com/dualring/dualring/gates/tool"
)

var specName = regexp.MustCompile(`(?i)^(.*[._-])?(openapi|swagger)([._-].*)?\.(ya?ml|json)$`)

// MayBeSpec reports whether a file is named as OpenAPI documents are.
func MayBeSpec(file string) bool {
	ext := path.Ext(file)
	return (ext == ".yaml" || ext == ".yml" || ext == ".json") && specName.MatchString(path.Base(file)) && !tool.Foreign(file)
}

var versionKey = regexp.MustCompile(`(?m)(^|")(openapi|swagger)"?\s*:\s*["']?\d`)

// IsSpec reports whether a file of the checkout is an OpenAPI document, and not just named like one.
func IsSpec(job lang.Job, file string) bool {
	if !MayBeSpec(file) {
		return false
	}
	content, _ := job.ReadFile(file)
	return versionKey.MatchString(strings.TrimPrefix(string(content), "\ufeff"))
}

// spec is an OpenAPI 2 or 3 document.
type spec struct {
	// routes are its paths as segments, with and without each server's own path.
	routes [][]string
	// meaning is its content without comments, layout and key order.
	meaning string
}

var serverPath = regexp.MustCompile(`^(?:[^/]*//[^/]*)?(/.*)`)

func parseSpec(text string) (spec, error) {
	var node yaml.Node
	var document struct {
		BasePath string `yaml:"basePath"`
		Servers  []struct{ URL string }
		Paths    map[string]yaml.Node
	}
	var content any
	if err := yaml.Unmarshal([]byte(text), &node); err != nil {
		return spec{}, err
	}
	if err := errors.Join(node.Decode(&document), node.Decode(&content)); err != nil {
		return spec{}, err
	}
	prefixes := []string{"", document.BasePath}
	for _, server := range document.Servers {
		if match := serverPath.FindStringSubmatch(server.URL); match != nil && !strings.HasPrefix(match[1], "//") {
			prefixes = append(prefixes, match[1])
		}
	}
	meaning, err := yaml.Marshal(content)
	s := spec{meaning: string(meaning)}
	for _, route := range slices.Sorted(maps.Keys(document.Paths)) {
		for _, prefix := range slices.Compact(prefixes) {
			s.routes = append(s.routes, segments(prefix+route))
		}
	}
	return s, err
}

// readSpecs returns a tree's documents, and what is wrong with those that do not parse.
func readSpecs(ctx context.Context, snapshot *lang.Snapshot) (map[string]spec, map[string]error) {
	specs, broken := map[string]spec{}, map[string]error{}
	for _, file := range snapshot.Files {
		if !MayBeSpec(file) {
			continue
		}
		if text := tool.Text(ctx, snapshot, file); !versionKey.MatchString(text) {
			continue
		} else if s, err := parseSpec(text); err != nil {
			broken[file] = err
		} else {
			specs[file] = s
		}
	}
	return specs, broken
}

func segments(route string) []string {
	return strings.FieldsFunc(route, func(r rune) bool { return r == '/' })
}

// variable reports whether a segment is a parameter, in a spec or in any language's interpolation.
func variable(segment string) bool { return strings.ContainsAny(segment, `{$%\`) || segment[0] == ':' }

func anyRoute(specs map[string]spec, fits func(route []string) bool) bool {
	for _, s := range specs {
		if slices.ContainsFunc(s.routes, fits) {
			return true
		}
	}
	return false
}

// claims reports whether a called path begins as one of the specs' does. Others belong to other services.
func claims(specs map[string]spec, called string) bool {
	call := segments(called)
	return anyRoute(specs, func(route []string) bool { return len(call) > 0 && len(route) > 0 && route[0] == call[0] })
}

// has reports whether a called path is one of the specs'.
func has(specs map[string]spec, called string) bool {
	call := segments(called)
	return anyRoute(specs, func(route []string) bool {
		// A literal that ends in a slash may be continued by concatenation.
		if strings.HasSuffix(called, "/") && len(route) > len(call) {
			route = route[:len(call)]
		}
		return slices.EqualFunc(route, call, func(a, b string) bool { return a == b || variable(a) || variable(b) })
	})
}
