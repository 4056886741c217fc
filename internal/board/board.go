// Package board keeps what an eval stores on disk. A board is one suite, run once.
package board

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/internal/disk"
	"github.com/dualring/dualring/internal/eval"
	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/record"
)

// Header is what finds a board among others, without reading its suite.
type Header struct {
	FormatVersion int       `json:"format_version"`
	ID            string    `json:"id"`
	UID           string    `json:"uid"`
	Started       time.Time `json:"started"`
	// Origin is the repository that the command was run in, or else the folder.
	Origin string `json:"origin"`
	// Cluster is the address of the Temporal cluster, or "" for the embedded engine.
	Cluster string `json:"cluster,omitempty"`
	// Rescores names where the answers came from, for a board that runs no trials.
	Rescores string `json:"rescores,omitempty"`

	// The rest may change when the board is resumed.
	Limits loop.Limits `json:"limits"`
	Jobs   int         `json:"jobs"`
	Out    string      `json:"out,omitempty"`
	// Verdict is set once the board has finished.
	Verdict eval.Status `json:"verdict,omitempty"`
}

// Spec is what a board measures. It never changes.
type Spec struct {
	Suite    eval.Suite      `json:"suite"`
	Settings config.Settings `json:"settings"`
}

// Board is one board's folder.
type Board struct {
	Header
	Spec
	Dir   string
	Store record.Store
	// Trials and Judgings are the jobs, which a workflow knows by position.
	Trials   []eval.Trial
	Judgings []eval.Judging
}

const (
	headerFile = "header.json"
	specFile   = "spec.json"
)

func root(store record.Store) string { return filepath.Join(store.Home, "evals") }

func (b *Board) path(parts ...string) string { return filepath.Join(b.Dir, filepath.Join(parts...)) }

func (b *Board) plan() {
	b.Trials, b.Judgings = b.Suite.Trials(), b.Suite.Judgings(b.UID)
}

// Create stores a new board. fill adds its first files, and the board exists only once that is done.
func Create(store record.Store, header Header, spec Spec, fill func(*Board) error) (*Board, error) {
	header.FormatVersion = record.FormatVersion
	b := &Board{Header: header, Spec: spec, Store: store}
	b.plan()
	dir := filepath.Join(root(store), header.ID)
	err := record.CreateDir(dir, header.UID, func(draft string) error {
		b.Dir = draft
		return errors.Join(fill(b), record.WriteJSON(b.path(specFile), spec), b.SaveHeader())
	})
	if err != nil {
		return nil, err
	}
	b.Dir = dir
	return b, nil
}

// SaveHeader stores what has changed. The caller must hold the lock.
func (b *Board) SaveHeader() error { return record.WriteJSON(b.path(headerFile), b.Header) }

// Exists reports whether a board has that id.
func Exists(store record.Store, id string) bool {
	_, err := os.Stat(filepath.Join(root(store), id))
	return err == nil && record.CheckID(id) == nil
}

// Unread is a board known only by its id, which is enough to lock and remove a damaged one.
func Unread(store record.Store, id string) *Board {
	return &Board{Header: Header{ID: id}, Store: store, Dir: filepath.Join(root(store), id)}
}

// Open reads a board.
func Open(store record.Store, id string) (*Board, error) {
	if !Exists(store, id) {
		return nil, fmt.Errorf("there is no board %q in %s; \"dualring eval --list\" shows those that are", id, store.Home)
	}
	b := Unread(store, id)
	if err := record.ReadJSON(b.path(headerFile), &b.Header); err != nil {
		return nil, err
	}
	if b.FormatVersion > record.FormatVersion {
		return nil, fmt.Errorf("the board %s was made by a newer dualring: upgrade to use it", id)
	}
	if err := record.ReadJSON(b.path(specFile), &b.Spec); err != nil {
		return nil, err
	}
	b.plan()
	return b, nil
}

// List gives the boards that can be read, newest first.
func List(store record.Store) []Header {
	headers := []Header{}
	entries, _ := os.ReadDir(root(store))
	for _, entry := range entries {
		var header Header
		if record.ReadJSON(filepath.Join(root(store), entry.Name(), headerFile), &header) == nil && header.ID == entry.Name() {
			headers = append(headers, header)
		}
	}
	slices.SortFunc(headers, func(a, b Header) int { return b.Started.Compare(a.Started) })
	return headers
}

// Files gives the board's locks and log, which are laid out as a run's.
func (b *Board) Files() *record.Run { return &record.Run{Dir: b.Dir} }

// Lock makes this process the board's only worker.
func (b *Board) Lock(ctx context.Context) (unlock func(), err error) {
	if unlock, err = b.Files().Lock(ctx); err != nil {
		return nil, fmt.Errorf("board %s: %w", b.ID, err)
	}
	return unlock, nil
}

// Workflow is the id of the board's workflow, which no run's can equal.
func (h Header) Workflow() string { return "eval/" + h.ID }

// Queue is the task queue of the board's own worker.
func (h Header) Queue() string { return "dualring-" + h.UID }

// WorkID names, under the store's work folders, the one that has the board's working copies.
func (h Header) WorkID() string { return filepath.Join(".boards", h.UID[:8]) }

// RunID names the run that an autonomy trial is.
func (h Header) RunID(trial int) string { return fmt.Sprintf("eval-%s-%d", h.UID[:8], trial+1) }

// StartDir holds the repository that cases begin from, by a name for its content.
func (b *Board) StartDir(name string) string { return b.path("starts", name) }

// RepoDir holds the repository of one whole run, so that no run can see another's branch.
func (b *Board) RepoDir(trial int) string { return b.path("repos", fmt.Sprint(trial+1)) }

// Tidy removes the working copies, which a finished board does not need.
func (b *Board) Tidy() error { return disk.Remove(b.Store.WorkDir(b.WorkID())) }

// Remove deletes the board, but not the runs that it made.
func (b *Board) Remove() error {
	if b.UID != "" {
		if err := b.Tidy(); err != nil {
			return err
		}
	}
	return disk.Remove(b.Dir)
}
