// Package gocache keeps what the go command builds from held-out tests out of the build cache that agents can read.
// Any program that links it can be the GOCACHEPROG that reads from that cache, and writes to a private one.
package gocache

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/cache"

	"github.com/dualring/dualring/internal/sandbox"
	"github.com/dualring/dualring/internal/startup"
)

const (
	flag = "--dualring-go-cache"
	// sharedVariable names the cache that is only read.
	sharedVariable = "DUALRING_SHARED_GOCACHE"
)

// Private is the variables that make the go command write to dir in place of env's cache. Before Go 1.24 it
// does not read that cache either, which is only slower.
func Private(dir string, env []string) ([]string, error) {
	self, err := os.Executable()
	return []string{"GOCACHE=" + dir, "GOCACHEPROG=" + Quote(self) + " " + flag, sharedVariable + "=" + sandbox.GoCache(env)}, err
}

// Quote quotes a word for the go command, which knows both kinds of quote but no escapes.
func Quote(word string) string {
	if strings.Contains(word, "'") {
		return `"` + word + `"`
	}
	return "'" + word + "'"
}

// Each go command starts one, so it does not wait for the rest of the program to initialise.
func init() {
	if len(os.Args) != 2 || os.Args[1] != flag {
		return
	}
	startup.Done()
	if err := serve(os.Stdin, os.Stdout, os.Getenv("GOCACHE"), os.Getenv(sharedVariable)); err != nil {
		fmt.Fprintln(os.Stderr, "dualring's build cache:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// request and response are those of `go doc cmd/go/internal/cacheprog`.
type request struct {
	ID       int64
	Command  string
	ActionID []byte
	BodySize int64
}

type response struct {
	ID            int64
	Err           string     `json:",omitempty"`
	KnownCommands []string   `json:",omitempty"`
	Miss          bool       `json:",omitempty"`
	OutputID      []byte     `json:",omitempty"`
	Size          int64      `json:",omitempty"`
	Time          *time.Time `json:",omitempty"`
	DiskPath      string     `json:",omitempty"`
}

func serve(in io.Reader, out io.Writer, privateDir, sharedDir string) error {
	if err := os.MkdirAll(privateDir, 0o700); err != nil {
		return err
	}
	private, err := cache.Open(privateDir)
	if err != nil {
		return err
	}
	layers := []*cache.Cache{private}
	if shared, err := cache.Open(sharedDir); err == nil {
		layers = append(layers, shared)
	}
	requests, responses := json.NewDecoder(in), json.NewEncoder(out)
	for reply := (response{KnownCommands: []string{"get", "put"}}); ; {
		if err := responses.Encode(reply); err != nil {
			return err
		}
		var r request
		var body []byte
		if err = requests.Decode(&r); err == nil && r.BodySize > 0 {
			err = requests.Decode(&body)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		var action cache.ActionID
		copy(action[:], r.ActionID)
		if r.Command == "put" {
			reply = put(private, action, body)
		} else {
			reply = get(layers, action)
		}
		reply.ID = r.ID
	}
}

func get(layers []*cache.Cache, action cache.ActionID) response {
	for _, layer := range layers {
		if file, entry, err := layer.GetFile(action); err == nil {
			return response{OutputID: entry.OutputID[:], Size: entry.Size, Time: &entry.Time, DiskPath: file}
		}
	}
	return response{Miss: true}
}

func put(to *cache.Cache, action cache.ActionID, body []byte) response {
	output, _, err := to.Put(action, bytes.NewReader(body))
	if err != nil {
		return response{Err: err.Error()}
	}
	return response{DiskPath: to.OutputFile(output)}
}
