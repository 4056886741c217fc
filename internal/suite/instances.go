package suite

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/dualring/dualring/internal/eval"
)

// instances adds the tasks of a SWE-bench or SWE-bench Pro file.
func (l *loader) instances(file string, defaults eval.Case) {
	top := place{file, 1}
	data, err := readData(file)
	if !l.check(top, err) {
		return
	}
	l.hide(file)
	found := false
	take := func(at place, raw json.RawMessage) {
		var instance eval.Instance
		found = true
		if !l.check(at, explainJSON(json.Unmarshal(raw, &instance), raw, at.line)) {
			return
		}
		c, err := instance.Case()
		if !l.check(at, err) {
			return
		}
		c.Setup = defaults.Setup
		c.Canary = defaults.Canary
		c.Task.Verify = defaults.Task.Verify
		c.Task.Quick = defaults.Task.Quick
		if c.Task.Verify != "" && c.Task.TestPatch == "" {
			l.fail(at, `the instance has no test_patch, so "verify" has nothing to run: remove it, and use the prediction files`)
		}
		c.Start.Repo = l.locate(top, c.Start.Repo)
		l.add(at, c)
	}
	if strings.EqualFold(filepath.Ext(file), ".csv") {
		err = eachRow(file, data, take)
	} else {
		err = eachValue(file, data, take)
	}
	if l.check(top, err) && !found {
		l.fail(top, "there are no instances")
	}
}

// eachValue takes JSON lines, or one list.
func eachValue(path string, data []byte, take func(place, json.RawMessage)) error {
	file, decoder := jsonFile{path: path, data: data}, json.NewDecoder(bytes.NewReader(data))
	for {
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return nil
		} else if errors.Is(err, io.ErrUnexpectedEOF) {
			return &eval.LineError{Line: 1 + bytes.Count(bytes.TrimSpace(data), []byte("\n")), Message: "the JSON is cut off"}
		} else if err != nil {
			return explainJSON(err, data, 1)
		}
		var list []json.RawMessage
		if value[0] != '[' || json.Unmarshal(value, &list) != nil {
			list = []json.RawMessage{value}
		}
		for _, one := range list {
			take(file.next(one), one)
		}
	}
}

func eachRow(path string, data []byte, take func(place, json.RawMessage)) error {
	reader := csv.NewReader(bytes.NewReader(data))
	header, err := reader.Read()
	for err == nil {
		var row []string
		if row, err = reader.Read(); err != nil || strings.Join(row, "") == "" {
			continue
		}
		fields := map[string]string{}
		for i, name := range header {
			fields[strings.TrimSpace(name)] = row[i]
		}
		raw, _ := json.Marshal(fields) // Strings always encode.
		line, _ := reader.FieldPos(0)
		take(place{path, line}, raw)
	}
	if broken, ok := errors.AsType[*csv.ParseError](err); ok {
		return &eval.LineError{Line: broken.Line, Message: "this is not CSV with commas and a header: " + broken.Err.Error()}
	}
	return nil
}

func isAddress(repos string) bool { return strings.Contains(repos, "://") }

// locate finds the repository owner/name under --repos.
func (l *loader) locate(at place, name string) string {
	switch {
	case l.Repos == "":
		l.fail(at, "say where the instances' repositories are with --repos: a folder of clones, or an address such as https://github.com")
		return ""
	case isAddress(l.Repos):
		return strings.TrimSuffix(l.Repos, "/") + "/" + name
	}
	found := ""
	for _, layout := range []string{name, name + ".git", strings.Replace(name, "/", "__", 1), path.Base(name)} {
		if _, err := os.Stat(filepath.Join(l.Repos, layout)); err == nil {
			found = cmp.Or(found, absolute(filepath.Join(l.Repos, layout)))
		}
	}
	if found == "" {
		l.fail(at, "there is no clone of %s: put one at %s", name, filepath.Join(l.Repos, name))
		return ""
	}
	// A clone's later commits hold the fix.
	l.hide(found)
	return found
}
