package agent

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

const maxToolOutput = 64 << 10

// fileTool is a tool that an API agent's model may call.
type fileTool struct {
	name, description string
	properties        json.RawMessage
	required          []string
	run               func(*fileCall) error
}

var fileTools = []fileTool{
	{
		"read_file", "Read a text file, with line numbers.",
		json.RawMessage(`{"path":{"type":"string"},"from_line":{"type":"integer","description":"First line to show. Default 1."}}`),
		[]string{"path"}, (*fileCall).read,
	},
	{
		"list_files", "List the files under a folder, at any depth. Use . for all.",
		json.RawMessage(`{"path":{"type":"string"}}`), []string{"path"}, (*fileCall).list,
	},
	{
		"search", "Find the lines that match an RE2 regular expression.",
		json.RawMessage(`{"pattern":{"type":"string"},"path":{"type":"string","description":"A file or folder. Default all."}}`),
		[]string{"pattern"}, (*fileCall).search,
	},
}

// fileCall is one use of a tool. The root keeps it inside the agent's folder, even through links.
type fileCall struct {
	Path     string `json:"path"`
	Pattern  string `json:"pattern"`
	FromLine int    `json:"from_line"`

	root      *os.Root
	cancelled func() error
	output    strings.Builder
}

var errEnough = errors.New("enough output")

// runFileTool returns the text for the model, which on failure says what was wrong.
func runFileTool(ctx context.Context, root *os.Root, name string, arguments []byte) (output string, failed bool) {
	call := &fileCall{root: root, cancelled: ctx.Err}
	if err := json.Unmarshal(arguments, call); err != nil {
		return "The arguments are not valid: " + err.Error(), true
	}
	if relative, err := filepath.Rel(root.Name(), call.Path); err == nil && filepath.IsAbs(call.Path) {
		call.Path = relative
	}
	call.Path = path.Clean(call.Path)
	for _, tool := range fileTools {
		if tool.name != name {
			continue
		}
		switch err := tool.run(call); {
		case errors.Is(err, errEnough):
			return call.output.String() + "[There is more. Narrow the request, or read on with from_line.]", false
		case err != nil:
			return err.Error(), true
		}
		return cmp.Or(call.output.String(), "[nothing]"), false
	}
	return "There is no tool " + name + ". Files can only be read.", true
}

func (c *fileCall) print(line string) error {
	if c.output.Len() >= maxToolOutput {
		return errEnough
	}
	c.output.WriteString(Shorten(strings.ToValidUTF8(line, "\uFFFD"), maxMessage) + "\n")
	return nil
}

func (c *fileCall) read() error {
	return c.eachLine(c.Path, func(number int, line []byte) error {
		if number < c.FromLine {
			return nil
		}
		return c.print(fmt.Sprintf("%d\t%s", number, line))
	})
}

func (c *fileCall) list() error { return c.eachFile(c.print) }

func (c *fileCall) search() error {
	pattern, err := regexp.Compile(c.Pattern)
	if err != nil {
		return err
	}
	return c.eachFile(func(name string) error {
		err := c.eachLine(name, func(number int, line []byte) error {
			if !pattern.Match(line) {
				return nil
			}
			return c.print(fmt.Sprintf("%s:%d:%s", name, number, line))
		})
		if errors.Is(err, errEnough) {
			return err
		}
		return nil // A file that is not text has no matches.
	})
}

func (c *fileCall) eachFile(visit func(name string) error) error {
	return fs.WalkDir(c.root.FS(), c.Path, func(name string, entry fs.DirEntry, err error) error {
		if err = cmp.Or(err, c.cancelled()); err != nil {
			return err
		}
		if !entry.IsDir() {
			return visit(name)
		}
		if base := entry.Name(); name != c.Path && (base == ".git" || base == "node_modules" || base == ".venv") {
			return fs.SkipDir
		}
		return nil
	})
}

func (c *fileCall) eachLine(name string, visit func(number int, line []byte) error) error {
	file, err := openRegular(c.root, name)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, maxLine)
	for number := 1; lines.Scan(); number++ {
		if bytes.IndexByte(lines.Bytes(), 0) >= 0 {
			return fmt.Errorf("%s is not text", name)
		}
		if err := visit(number, lines.Bytes()); err != nil {
			return err
		}
	}
	return lines.Err()
}
