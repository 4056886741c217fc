package agent

import (
	"io/fs"
	"os"
	"time"
)

const journalPeriod = 200 * time.Millisecond

// journal is a file that a CLI appends to, under a name of its own choosing.
type journal struct {
	dir, pattern, name string
	offset             int64
}

// news returns what has been added since the last look. The journal is a courtesy: without it there is none.
func (j *journal) news() []byte {
	root, err := os.OpenRoot(j.dir)
	if err != nil {
		return nil
	}
	defer root.Close()
	if j.name == "" {
		if names, _ := fs.Glob(root.FS(), j.pattern); len(names) > 0 {
			j.name = names[0]
		}
	}
	data := readRegular(root, j.name, j.offset, maxLine)
	j.offset += int64(len(data))
	return data
}
