package board

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/dualring/dualring/internal/eval"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/internal/spend"
)

// Stage is one kind of job. Each finishes before the next begins.
type Stage string

// The stages.
const (
	Canary Stage = "canary"
	Trial  Stage = "trial"
	Judge  Stage = "judge"
)

// Job is a case's canary, a trial or a judging, by position.
type Job struct {
	Stage Stage `json:"stage"`
	Index int   `json:"index"`
}

func (j Job) name() string { return fmt.Sprintf("%s-%05d", j.Stage, j.Index+1) }

// Call is the folder of a job's call. A try that a provider or a judge spoiled is followed by another.
func (b *Board) Call(job Job, try int) record.Call {
	return record.Call{Seq: job.Index + 1, Role: string(job.Stage), Dir: b.path("calls", job.name(), fmt.Sprint("try-", try))}
}

var unsafeInName = regexp.MustCompile(`[^a-z0-9_-]+`)

// FileName makes a name safe for a path, and keeps different names apart.
func FileName(name string) string {
	safe := unsafeInName.ReplaceAllString(strings.ToLower(name), "-")
	if safe == name && len(safe) <= 80 {
		return name
	}
	return strings.Trim(safe[:min(len(safe), 60)], "-") + "." + eval.Hash(name)[:6]
}

// answerPath is where a trial's raw answer is kept, from the board's folder and without an extension.
func (b *Board) answerPath(t eval.Trial) string {
	return filepath.Join("runs", b.Started.UTC().Format("2006-01-02T15-04-05Z"),
		FileName(b.Suite.Cases[t.Case].Name), FileName(b.Suite.Subjects[t.Subject].Name), fmt.Sprintf("%s-%d", t.Arm, t.Run))
}

const factsSuffix = ".facts.json"

func (b *Board) resultPath(job Job) string {
	switch job.Stage {
	case Trial:
		return b.path(b.answerPath(b.Trials[job.Index]) + factsSuffix)
	case Judge:
		judging := b.Judgings[job.Index]
		return b.path(fmt.Sprintf("%s.judge-%d.json", b.answerPath(judging.Trial), judging.Judge+1))
	}
	return b.path("checked", job.name())
}

// Count is how many jobs a stage has.
func (b *Board) Count(stage Stage) int {
	return map[Stage]int{Canary: len(b.Suite.Cases), Trial: len(b.Trials), Judge: len(b.Judgings)}[stage]
}

// Done reports whether a job's result is on disk.
func (b *Board) Done(job Job) bool {
	_, err := os.Stat(b.resultPath(job))
	return err == nil
}

// Finished yields the trials and judgings that are done.
func (b *Board) Finished() iter.Seq[Job] {
	return func(yield func(Job) bool) {
		for _, stage := range []Stage{Trial, Judge} {
			for i := range b.Count(stage) {
				if job := (Job{stage, i}); b.Done(job) && !yield(job) {
					return
				}
			}
		}
	}
}

// Finish stores a job's result: facts, a verdict, or for a canary anything.
func (b *Board) Finish(job Job, result any) error { return record.WriteJSON(b.resultPath(job), result) }

// Facts reads what a finished trial gave.
func (b *Board) Facts(t eval.Trial) (*eval.Facts, error) {
	var facts eval.Facts
	return &facts, record.ReadJSON(b.path(b.answerPath(t)+factsSuffix), &facts)
}

// SaveUnfinished keeps what a job had spent when it was stopped.
func (b *Board) SaveUnfinished(job Job, usage spend.Usage) error {
	return record.WriteJSON(b.path("unfinished", job.name()), usage)
}

// Results reads all that has finished, and what each job has spent.
func (b *Board) Results() (eval.Results, map[Job]spend.Usage, error) {
	results := eval.Results{Facts: map[eval.Trial]*eval.Facts{}, Verdicts: map[eval.Judging]*eval.Verdict{}}
	spent := map[Job]spend.Usage{}
	var errs []error
	read := func(job Job, into any, usage *spend.Usage) (finished bool) {
		err := record.ReadJSON(b.resultPath(job), into)
		finished = err == nil
		if errors.Is(err, fs.ErrNotExist) {
			err = record.ReadJSON(b.path("unfinished", job.name()), usage)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
		// Borrowed answers were paid for by another board.
		if job.Stage == Judge || b.Rescores == "" {
			spent[job] = *usage
		}
		return finished
	}
	for i, trial := range b.Trials {
		if facts := new(eval.Facts); read(Job{Trial, i}, facts, &facts.Usage) {
			results.Facts[trial] = facts
		}
	}
	for i, judging := range b.Judgings {
		if verdict := new(eval.Verdict); read(Job{Judge, i}, verdict, &verdict.Usage) {
			results.Verdicts[judging] = verdict
		}
	}
	return results, spent, errors.Join(errs...)
}

// Report scores what the board has so far.
func (b *Board) Report() (*eval.Report, eval.Results, error) {
	results, spent, err := b.Results()
	if err != nil {
		return nil, results, err
	}
	report := b.Suite.Score(results)
	report.ID = b.ID
	// In a fixed order, so that the sum rounds the same way each time.
	for _, stage := range []Stage{Trial, Judge} {
		for i := range b.Count(stage) {
			report.Usage = report.Usage.Plus(spent[Job{stage, i}])
		}
	}
	if b.Rescores != "" {
		report.Notes = append(report.Notes, "No trial was run: the answers are those of "+b.Rescores+".")
	}
	return report, results, nil
}
