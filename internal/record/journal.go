package record

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/dualring/dualring/internal/loop"
	"github.com/dualring/dualring/internal/spend"
)

// Entry is what one event added to the journal.
type Entry struct {
	// Before is how many notes came before. After a crash an entry may be written again, and the later stands.
	Before int `json:"before"`
	// Seq is the action that the event answered or interrupted.
	Seq   int         `json:"seq"`
	At    time.Time   `json:"at"`
	Notes []loop.Note `json:"notes"`
	// Usage and Worked are the run's totals after the event.
	Usage  spend.Usage   `json:"usage"`
	Worked time.Duration `json:"worked"`
}

// Append adds an entry to the journal.
func (r *Run) Append(entry Entry) error { return appendLine(r.path(journalFile), entry) }

// Journal reads the whole journal.
func (r *Run) Journal() ([]Entry, error) {
	written, _, err := r.JournalFrom(0)
	var entries []Entry
	for _, entry := range written {
		for len(entries) > 0 && entries[len(entries)-1].Before >= entry.Before {
			entries = entries[:len(entries)-1]
		}
		entries = append(entries, entry)
	}
	return entries, err
}

// JournalFrom reads the entries after a byte offset as they were written, and returns the next offset.
func (r *Run) JournalFrom(offset int64) ([]Entry, int64, error) {
	file, err := os.Open(r.path(journalFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, offset, nil
	} else if err != nil {
		return nil, offset, err
	}
	defer func() { _ = file.Close() }()
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return nil, offset, err
	}
	var entries []Entry
	reader := bufio.NewReader(file)
	for {
		line, err := reader.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return entries, offset, nil
		} else if err != nil {
			return entries, offset, err
		}
		offset += int64(len(line))
		// A line that a crash cut off was written again whole.
		var entry Entry
		if len(line) > 1 && json.Unmarshal(line, &entry) == nil {
			entries = append(entries, entry)
		}
	}
}
