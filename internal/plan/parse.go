// Package plan reads a plan of many tasks, and decides which to start, merge or give up on. It is pure.
package plan

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dualring/dualring/internal/blueprint"
	"github.com/dualring/dualring/internal/markdown"
)

// MaxTasks keeps a plan's state within one Temporal payload.
const MaxTasks = 150

// Section is one task as it was written.
type Section struct {
	Number int
	Title  string
	Text   string
	Needs  []int
	// Blueprint is a path as it was written, or "".
	Blueprint string
	// Inline is the blueprint that the task holds in a code fence, or "".
	Inline string

	line     int
	declared bool
}

// Document is a valid plan.
type Document struct {
	Title string
	// Context is all the text that belongs to no task.
	Context string
	Tasks   []Section
	// Inline is the blueprint in a code fence outside the tasks, against which the whole is reviewed, or "".
	Inline string
}

var (
	taskHeading = regexp.MustCompile(`(?i)^[*_]*task\s*#?(\d{1,6})[*_]*(?:\s*[:：.)—–-][*_]*\s*|\s+|$)(.*)$`)
	// nearHeading is a line that a person meant as a task's heading, and Markdown does not take as one.
	nearHeading = regexp.MustCompile(`(?i)^\s*(#+|\*\*)\s*task\s*#?\d+\s*[:：]`)
	unnumbered  = regexp.MustCompile(`(?i)^task\s*(\S+\s*)?[:：]`)
	property    = regexp.MustCompile(`(?i)^\s*(?:[-*+]\s+)?[*_]*(depends[ _-]on|dependencies|blueprint)[*_]*\s*[:：][*_]*\s*(.*?)\s*$`)
	filler      = regexp.MustCompile(`(?i)\btasks?\b|\band\b|[#,;&.*` + "`" + `\[\]]`)
	dash        = regexp.MustCompile(`(\d)\s*(?:[-–—]|\.\.+|\bto\b|\bthrough\b)\s*(?i:tasks?\s*)?#?(\d)`)
	remark      = regexp.MustCompile(`\([^)]*\)`)
	namesTask   = regexp.MustCompile(`(?i)\btasks?\s*#?\d`)
	dotted      = regexp.MustCompile(`\d\.\d`)
	nothing     = regexp.MustCompile(`(?i)^(none|nothing|n/a|-|—)$`)
	inlineFence = regexp.MustCompile("(?i)^ {0,3}(```+|~~~+) *blueprint *$")
	span        = regexp.MustCompile(`^(\d{1,6})(?:-(\d{1,6}))?$`)
)

// Parse reads a plan as it was saved, and refuses one that could not be carried out.
func Parse(saved []byte) (*Document, error) {
	text, err := markdown.Decode(saved)
	if err != nil {
		return nil, err
	}
	var r reader
	for _, line := range markdown.Lines(text) {
		r.read(line)
	}
	r.validate()
	if len(r.problems) > 0 {
		return nil, errors.Join(r.problems[:min(len(r.problems), 20)]...)
	}
	r.Context = strings.TrimSpace(r.context.String())
	return &r.Document, nil
}

type reader struct {
	Document
	// level is the open task's heading level, or zero outside any task.
	level    int
	problems []error
	// context gathers the Context, and text the last task's Text.
	context, text strings.Builder
	// inline is the blueprint whose fence is open.
	inline *string
}

func (r *reader) fail(line int, format string, args ...any) {
	r.problems = append(r.problems, fmt.Errorf("line %d: %s", line, fmt.Sprintf(format, args...)))
}

func (r *reader) read(line markdown.Line) {
	text := line.Text
	switch m := taskHeading.FindStringSubmatch(text); {
	case r.inline != nil && line.Literal:
		*r.inline += text + "\n"
		return
	case r.inline != nil: // the closing fence
		r.inline = nil
		return
	case line.Literal:
	case inlineFence.MatchString(text):
		if r.inline = &r.Inline; r.level > 0 {
			r.inline = &r.Tasks[len(r.Tasks)-1].Inline
		}
		if *r.inline != "" {
			r.fail(line.Number, "this is a second blueprint in the same place: keep one")
		}
		return
	case line.Heading > 0 && m != nil:
		number, _ := strconv.Atoi(m[1])
		r.Tasks = append(r.Tasks, Section{Number: number, Title: strings.Trim(m[2], "* "), line: line.Number})
		r.level = line.Heading
		r.text.Reset()
		return
	case line.Heading > 1 && unnumbered.MatchString(text), line.Heading == 0 && nearHeading.MatchString(text):
		r.fail(line.Number, "this looks like a task, but is not one: write its heading as \"### Task 1: title\"")
	case line.Heading > 0:
		if r.Title == "" && len(r.Tasks) == 0 {
			r.Title = text
		}
		if line.Heading <= r.level {
			r.level = 0
		}
		text = strings.Repeat("#", line.Heading) + " " + text
	case r.level > 0 && r.readProperty(line):
		return
	}
	if r.level == 0 {
		r.context.WriteString(text + "\n")
	} else {
		r.text.WriteString(text + "\n")
		r.Tasks[len(r.Tasks)-1].Text = r.text.String()
	}
}

func (r *reader) readProperty(line markdown.Line) bool {
	m := property.FindStringSubmatch(line.Text)
	if m == nil {
		return false
	}
	task := &r.Tasks[len(r.Tasks)-1]
	if strings.EqualFold(m[1], "blueprint") {
		task.Blueprint = strings.Trim(m[2], "`\"'")
		return true
	}
	listed := dash.ReplaceAllString(remark.ReplaceAllString(m[2], " "), "$1-$2")
	words := strings.Fields(filler.ReplaceAllString(listed, " "))
	if dotted.MatchString(listed) {
		words = nil
	}
	var needs []int
	for _, word := range words {
		if numbers := span.FindStringSubmatch(word); numbers != nil {
			first, _ := strconv.Atoi(numbers[1])
			last, _ := strconv.Atoi(numbers[2])
			if numbers[2] != "" && last < first {
				words = nil
			}
			for n := first; n <= min(max(first, last), first+MaxTasks); n++ {
				needs = append(needs, n)
			}
		} else if !nothing.MatchString(word) {
			words = nil
		}
	}
	switch {
	case len(words) > 0:
		task.Needs = append(task.Needs, needs...)
		task.declared = true
	case strings.EqualFold(m[1], "dependencies") && !namesTask.MatchString(m[2]):
		return false // of the code, not of the task
	default:
		r.fail(line.Number, "%q cannot be read: list the tasks' numbers on this line, as in \"Depends on: 1, 3\", or say \"none\"", m[2])
	}
	return true
}

func (r *reader) validate() {
	switch n := len(r.Tasks); {
	case n == 0:
		r.problems = append(r.problems, errors.New("there are no tasks: start each with a heading such as \"### Task 1: title\""))
	case n > MaxTasks:
		r.problems = append(r.problems, fmt.Errorf("there are %d tasks, and the limit is %d: split the plan", n, MaxTasks))
		return
	}
	for i := range r.Tasks {
		task := &r.Tasks[i]
		task.Text = strings.TrimSpace(task.Text)
		if !task.declared && i > 0 {
			task.Needs = []int{r.Tasks[i-1].Number}
		}
		task.Needs = slices.Compact(slices.Sorted(slices.Values(task.Needs)))
		switch first := r.Task(task.Number); {
		case task.Number == 0:
			r.fail(task.line, "tasks are numbered from 1")
		case first != task:
			r.fail(task.line, "task %d is already on line %d: give each its own number", task.Number, first.line)
		case task.Title == "" && task.Text == "" && task.Blueprint == "" && task.Inline == "":
			r.fail(task.line, "task %d asks for nothing", task.Number)
		}
		r.checkInline(task.Inline, fmt.Sprintf("task %d", task.Number))
		for _, need := range task.Needs {
			if r.Task(need) == nil {
				r.fail(task.line, "task %d depends on task %d, and there is no such task", task.Number, need)
			}
		}
	}
	r.checkInline(r.Inline, "the whole plan")
	if len(r.problems) == 0 {
		r.refuseCycles()
	}
}

func (r *reader) checkInline(text, of string) {
	if _, err := blueprint.Parse([]byte(text)); text != "" && err != nil {
		r.problems = append(r.problems, fmt.Errorf("the blueprint of %s is not valid:\n%w", of, err))
	}
}

func (r *reader) refuseCycles() {
	cleared := map[int]bool{}
	var visit func(path []int) bool
	visit = func(path []int) bool {
		number := path[len(path)-1]
		if at := slices.Index(path, number); at < len(path)-1 {
			cycle := strings.ReplaceAll(strings.Trim(fmt.Sprint(path[at:]), "[]"), " ", " -> ")
			r.fail(r.Task(number).line, "the tasks wait for each other in a cycle, %s; one with no \"Depends on\" line waits for the task above it", cycle)
			return false
		}
		for _, need := range r.Task(number).Needs {
			if !cleared[need] && !visit(append(path, need)) {
				return false
			}
		}
		cleared[number] = true
		return true
	}
	for _, task := range r.Tasks {
		if !visit([]int{task.Number}) {
			return
		}
	}
}

// Task returns the task with that number, or nil.
func (d *Document) Task(number int) *Section {
	if i := slices.IndexFunc(d.Tasks, func(s Section) bool { return s.Number == number }); i >= 0 {
		return &d.Tasks[i]
	}
	return nil
}
