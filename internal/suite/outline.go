package suite

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/dualring/dualring/config"
)

// outline finds the lines of a suite file's keys. A case's has the top level to fall back on.
type outline struct {
	file      string
	node, top *yaml.Node
}

func child(node *yaml.Node, key string) (name, value *yaml.Node) {
	for i := 0; node != nil && node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].Value == key {
			return node.Content[i], cmp.Or(node.Content[i+1].Alias, node.Content[i+1])
		}
	}
	return nil, nil
}

func (o outline) at(key string) place {
	own, _ := child(o.node, key)
	inherited, _ := child(o.top, key)
	return place{o.file, cmp.Or(own, inherited, o.node).Line}
}

// item is the outline of an entry in a list.
func (o outline) item(key string, i int) outline {
	_, own := child(o.node, key)
	_, inherited := child(o.top, key)
	if list := cmp.Or(own, inherited); list != nil && i < len(list.Content) {
		return outline{file: o.file, node: list.Content[i]}
	}
	return o
}

// path resolves a name against the suite's folder.
func (o outline) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(o.file), name)
}

var linePrefix = regexp.MustCompile(`line (\d+): `)

func (l *loader) decode(path string, into *document) (outline, bool) {
	text, err := readAtMost(path, 1<<20)
	if !l.check(place{path, 1}, err) {
		return outline{}, false
	}
	var root yaml.Node
	if err := cmp.Or(config.Decode(text, into), yaml.Unmarshal(text, &root)); err != nil {
		for message := range strings.SplitSeq(err.Error(), "\n") {
			line := 1
			if m := linePrefix.FindStringSubmatch(message); m != nil {
				line, _ = strconv.Atoi(m[1])
				message = strings.Replace(message, m[0], "", 1)
			}
			l.fail(place{path, line}, "%s", message)
		}
		return outline{}, false
	}
	if len(root.Content) == 0 {
		l.fail(place{path, 1}, "the suite is empty")
		return outline{}, false
	}
	l.hide(path)
	l.refuseBlanks(path, root.Content[0])
	return outline{file: path, node: root.Content[0]}, len(l.problems) == 0
}

// refuseBlanks finds keys and entries without a value, which decoding would take for absent.
func (l *loader) refuseBlanks(path string, node *yaml.Node) {
	if node.Tag == "!!null" {
		l.fail(place{path, node.Line}, "a value is missing here: give one, or remove the line")
	}
	for _, inner := range node.Content {
		l.refuseBlanks(path, inner)
	}
}
