package agent

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"syscall"
)

// openRegular opens a file in a folder that an agent controls, where a named pipe would block for ever.
func openRegular(root *os.Root, name string) (*os.File, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		_ = file.Close()
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	return file, nil
}

func readRegular(root *os.Root, name string, offset, limit int64) []byte {
	file, err := openRegular(root, name)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, _ := io.ReadAll(io.NewSectionReader(file, offset, limit))
	return data
}

func readJSON[T any](path string) (value T, ok bool) {
	data, err := os.ReadFile(path)
	return value, err == nil && json.Unmarshal(data, &value) == nil
}
