package suite

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/eval"
)

// document is a suite file. The keys of a case, at its top level, are defaults for every case.
type document struct {
	Kind        string              `yaml:"kind"`
	Runs        *int                `yaml:"runs"`
	ControlRuns *int                `yaml:"control_runs"`
	Threshold   *float64            `yaml:"threshold"`
	MaxWrong    float64             `yaml:"max_wrong"`
	Strict      bool                `yaml:"strict"`
	Ambient     bool                `yaml:"ambient"`
	Agents      []string            `yaml:"agents"`
	Models      []string            `yaml:"models"`
	Judges      []string            `yaml:"judges"`
	Scripted    map[string][]string `yaml:"scripted"`
	Fixtures    string              `yaml:"fixtures"`
	Instances   string              `yaml:"instances"`
	Repos       string              `yaml:"repos"`
	Defaults    entry               `yaml:",inline"`
	Cases       []entry             `yaml:"cases"`
}

type entry struct {
	Name      string               `yaml:"name"`
	Prompt    string               `yaml:"prompt"`
	Scenario  string               `yaml:"scenario"`
	Skill     string               `yaml:"skill"`
	Skills    []string             `yaml:"skills"`
	Fixture   string               `yaml:"fixture"`
	Setup     string               `yaml:"setup"`
	Canary    []eval.Command       `yaml:"canary"`
	Stubs     map[string]eval.Stub `yaml:"stubs"`
	Oracles   []eval.Oracle        `yaml:"oracles"`
	Rubric    string               `yaml:"rubric"`
	Blueprint string               `yaml:"blueprint"`
	Quick     *bool                `yaml:"quick"`
	HeldOut   string               `yaml:"held_out"`
	Verify    string               `yaml:"verify"`
}

// keysOf lists the keys that only some kinds take.
var keysOf = map[eval.Kind][]string{
	eval.Conformance: {"control_runs", "judges", "ambient", "skill", "skills", "stubs", "oracles"},
	eval.Lift:        {"fixtures", "judges", "ambient", "skill", "skills", "stubs", "rubric"},
	eval.Autonomy:    {"max_wrong", "instances", "repos", "blueprint", "quick", "held_out", "verify"},
}

func (l *loader) declared(path string) {
	var doc document
	top, ok := l.decode(path, &doc)
	if !ok {
		return
	}
	kind := eval.Kind(strings.ToLower(strings.TrimSpace(doc.Kind)))
	if keysOf[kind] == nil {
		l.fail(top.at("kind"), "kind is %q, and must be conformance, lift or autonomy", doc.Kind)
		return
	}
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	if strings.EqualFold(name, "suite") {
		name = baseName(filepath.Dir(path))
	}
	l.begin(kind, cmp.Or(doc.Defaults.Name, name))
	l.settings(top, doc)
	l.refuseForeignKeys(top)
	doc.Defaults.Name = l.Name
	if doc.Fixtures != "" {
		l.fixtures(top.path(doc.Fixtures), l.shared(top, doc.Defaults))
	}
	if doc.Instances != "" {
		if l.Repos == "" && doc.Repos != "" {
			l.Repos = doc.Repos
			if !isAddress(l.Repos) {
				l.Repos = top.path(doc.Repos)
			}
		}
		l.instances(top.path(doc.Instances), l.shared(top, doc.Defaults))
	}
	if len(doc.Cases) == 0 && doc.Fixtures+doc.Instances == "" {
		l.entry(top, doc.Defaults)
	}
	for i, e := range doc.Cases {
		o := top.item("cases", i)
		l.refuseForeignKeys(o)
		o.top = top.node
		if e.Name == "" {
			l.fail(place{path, o.node.Line}, `a case needs a "name"`)
		}
		l.entry(o, e.over(doc.Defaults))
	}
}

func (l *loader) settings(top outline, doc document) {
	l.Runs = *cmp.Or(doc.Runs, &l.Runs)
	l.ControlRuns = *cmp.Or(doc.ControlRuns, &l.ControlRuns)
	l.Threshold = *cmp.Or(doc.Threshold, &l.Threshold)
	l.MaxWrong, l.Strict, l.Ambient = doc.MaxWrong, doc.Strict, doc.Ambient
	l.Agents, l.Models, l.JudgeNames, l.Scripted = doc.Agents, doc.Models, doc.Judges, doc.Scripted
	require := func(key string, ok bool, rule string) {
		if !ok {
			l.fail(top.at(key), "%s %s", key, rule)
		}
	}
	for key, runs := range map[string]*int{"runs": doc.Runs, "control_runs": doc.ControlRuns} {
		_, written := child(top.node, key)
		require(key, runs == nil || *runs >= 1 && *runs <= MaxRuns && (written == nil || written.Tag == "!!int"), fmt.Sprintf("must be a whole number from 1 to %d", MaxRuns))
	}
	require("threshold", l.Threshold >= 0 && l.Threshold <= 1, "must be from 0 to 1, such as 0.8")
	require("max_wrong", l.MaxWrong >= 0 && l.MaxWrong <= 1, "must be from 0 to 1, such as 0.1")
	require("judges", len(doc.Judges) <= 2, "takes the judge that scores, and at most one to compare it with")
	for _, name := range slices.Sorted(maps.Keys(doc.Scripted)) {
		argv := doc.Scripted[name]
		if len(argv) == 0 {
			require("scripted", false, "needs a program for "+name)
			continue
		}
		// The program starts in a working copy, and so must be told where the suite's files are.
		for i, arg := range argv {
			if strings.HasPrefix(arg, "./") || strings.HasPrefix(arg, "../") {
				argv[i] = absolute(top.path(arg))
				_, err := os.Stat(argv[i])
				l.check(top.at("scripted"), err)
			}
		}
	}
}

func (l *loader) refuseForeignKeys(o outline) {
	for _, kind := range slices.Sorted(maps.Keys(keysOf)) {
		for _, key := range keysOf[kind] {
			if name, _ := child(o.node, key); name != nil && !slices.Contains(keysOf[l.Kind], key) {
				l.fail(place{o.file, name.Line}, "%q does nothing in a suite of the kind %s", key, l.Kind)
			}
		}
	}
}

// over fills what a case leaves out from the defaults.
func (e entry) over(defaults entry) entry {
	if e.Prompt+e.Scenario == "" {
		e.Prompt, e.Scenario = defaults.Prompt, defaults.Scenario
	}
	if e.Skill == "" && e.Skills == nil {
		e.Skill, e.Skills = defaults.Skill, defaults.Skills
	}
	e.Fixture = cmp.Or(e.Fixture, defaults.Fixture)
	e.Setup = cmp.Or(e.Setup, defaults.Setup)
	e.Rubric = cmp.Or(e.Rubric, defaults.Rubric)
	e.Blueprint = cmp.Or(e.Blueprint, defaults.Blueprint)
	e.HeldOut = cmp.Or(e.HeldOut, defaults.HeldOut)
	e.Verify = cmp.Or(e.Verify, defaults.Verify)
	e.Quick = cmp.Or(e.Quick, defaults.Quick)
	if e.Canary == nil {
		e.Canary = defaults.Canary
	}
	if e.Stubs == nil {
		e.Stubs = defaults.Stubs
	}
	if e.Oracles == nil {
		e.Oracles = defaults.Oracles
	}
	return e
}

// shared reads the parts of a case that fixture folders and instances can take from the suite too.
func (l *loader) shared(o outline, e entry) eval.Case {
	c := eval.Case{Name: e.Name, Group: e.Name, Setup: e.Setup, Canary: e.Canary, Stubs: e.Stubs}
	c.Task = eval.Task{Verify: e.Verify, Quick: e.Quick != nil && *e.Quick}
	if e.Skill != "" {
		c.Skills = append(c.Skills, l.skill(o.at("skill"), cmp.Or(l.namedSkill(e.Skill), o.path(e.Skill))))
	}
	for _, name := range e.Skills {
		c.Skills = append(c.Skills, l.skill(o.at("skills"), cmp.Or(l.namedSkill(name), o.path(name))))
	}
	if e.Fixture != "" {
		l.start(o.at("fixture"), o.path(e.Fixture), &c)
	}
	for i, command := range e.Canary {
		l.check(o.item("canary", i).at("run"), command.Validate())
	}
	for _, name := range slices.Sorted(maps.Keys(e.Stubs)) {
		l.check(o.at("stubs"), e.Stubs[name].Validate(name))
	}
	return c
}

func (l *loader) entry(o outline, e entry) {
	c := l.shared(o, e)
	here := place{o.file, o.node.Line}
	need := func(has bool, what string) bool {
		if !has {
			l.fail(here, "%s needs %s", cmp.Or(e.Name, "the case"), what)
		}
		return has
	}
	switch l.Kind {
	case eval.Conformance:
		if need(len(c.Skills) > 0, `a "skill"`) && need(len(e.Oracles) > 0, `"oracles"`) && c.Skills[0].Text != "" {
			l.oracles(o, e, &c)
		}
	case eval.Lift:
		if need(len(c.Skills) > 0, `a "skill" or "skills"`) && need(e.Rubric != "", `a "rubric"`) {
			c.Rubric = l.rubric(o.at("rubric"), o.path(e.Rubric))
			var names []string
			for _, skill := range c.Skills {
				names = append(names, skill.Name)
			}
			c.Group = strings.Join(names, " + ")
		}
	case eval.Autonomy:
		if need(e.Fixture != "", `a "fixture"`) && need(e.HeldOut != "", `"held_out": a folder of tests`) && need(e.Verify != "", `"verify": the command that runs the held-out tests`) {
			l.task(o, e, &c)
		}
	}
	for key, path := range map[string]string{"held_out": e.HeldOut, "rubric": e.Rubric, "fixture": filepath.Base(o.file)} {
		if _, inside := disk.Inside(c.Start.Folder, absolute(o.path(path))); path != "" && inside {
			l.fail(o.at(key), "%s is in the fixture, where the agent would see it: move the fixture to a folder of its own", path)
		}
	}
	c.Prompt = strings.TrimSpace(e.Prompt)
	switch {
	case c.Prompt != "" && e.Scenario != "":
		l.fail(o.at("scenario"), `give "prompt" or "scenario", not both`)
	case e.Scenario != "":
		l.scenarios(o.at("scenario"), o.path(e.Scenario), c)
	case need(c.Prompt != "" || e.Blueprint != "", `a "prompt", or a "scenario" file`):
		l.add(here, c)
	}
}

func (l *loader) oracles(o outline, e entry, c *eval.Case) {
	for i, oracle := range e.Oracles {
		at := place{o.file, o.item("oracles", i).node.Line}
		l.check(at, oracle.Validate(c))
		if slices.ContainsFunc(c.Oracles, func(other eval.Oracle) bool { return other.Name == oracle.Name }) {
			l.fail(at, "two oracles are named %q", oracle.Name)
		}
		oracle.Control = strings.TrimSpace(oracle.Control)
		c.Oracles = append(c.Oracles, oracle)
	}
}

func (l *loader) task(o outline, e entry, c *eval.Case) {
	at, problems := o.at("held_out"), len(l.problems)
	l.hide(o.path(e.HeldOut))
	c.Task.HeldOut = l.files(at, o.path(e.HeldOut), "")
	if len(l.problems) == problems && (len(c.Task.HeldOut) == 0 || c.Task.HeldOut[0].Path == ".") {
		l.check(at, errors.New("held_out must be a folder that holds tests at their paths in the fixture"))
	}
	if e.Blueprint == "" {
		return
	}
	if text, ok := l.text(o.at("blueprint"), o.path(e.Blueprint)); ok {
		_, err := blueprint.Parse([]byte(text))
		l.check(place{o.path(e.Blueprint), 1}, err)
		c.Task.Blueprint = text
	}
}
