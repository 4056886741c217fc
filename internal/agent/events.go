package agent

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math"
	"os"
	"path/filepath"

	"github.com/dualring/dualring/internal/spend"
)

func lastUsage(archive string) (usage spend.Usage) {
	for event, err := range Events(archive) {
		if err == nil && event.Kind == UsageSoFar {
			usage = event.Usage
		}
	}
	return usage
}

// Events reads what the call with this archive has done so far. A call that has not begun has no events.
func Events(archive string) iter.Seq2[Event, error] { return (&Tail{Archive: archive}).Events() }

// Tail follows a call that is still going.
type Tail struct {
	Archive string
	offset  int64
}

// Events reads what the call has done since it was last asked.
func (t *Tail) Events() iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		file, err := os.Open(filepath.Join(t.Archive, eventsFile))
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				yield(Event{}, err)
			}
			return
		}
		defer file.Close()
		for reader := bufio.NewReader(io.NewSectionReader(file, t.offset, math.MaxInt64-t.offset)); ; {
			line, err := reader.ReadBytes('\n')
			if errors.Is(err, io.EOF) {
				return // A line with no end is still being written.
			}
			t.offset += int64(len(line))
			var event Event
			if err == nil {
				err = json.Unmarshal(line, &event)
			}
			if err != nil {
				err = fmt.Errorf("reading %s: %w", file.Name(), err)
			}
			if !yield(event, err) || err != nil {
				return
			}
		}
	}
}
