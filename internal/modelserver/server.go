package modelserver

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// Server is a scripted model on loopback.
type Server struct {
	// URL has no path. OpenAI's clients want /v1 added.
	URL string

	script  Script
	closing chan struct{}
	mutex   sync.Mutex
	turns   []Turn
}

// Start serves the script until the test ends.
func Start(t testing.TB, script Script) *Server {
	s := &Server{script: script, closing: make(chan struct{})}
	server := httptest.NewServer(s)
	s.URL = server.URL
	t.Cleanup(func() {
		close(s.closing)
		server.Close()
	})
	return s
}

// Turns returns the requests so far.
func (s *Server) Turns() []Turn {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.turns)
}

func (s *Server) record(turn Turn) (id string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.turns = append(s.turns, turn)
	return strconv.Itoa(len(s.turns))
}

// ServeHTTP answers one request in the format that its path implies.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	format, known := wireFor(r.URL.Path)
	if !known || r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	var body request
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if _, rest, isGemini := strings.Cut(r.URL.Path, "/models/"); isGemini {
		model, method, _ := strings.Cut(rest, ":")
		body.Model, body.Stream = model, strings.HasPrefix(method, "stream")
	}
	turn := body.turn()
	turn.Key = cmp.Or(r.Header.Get("X-Api-Key"), r.Header.Get("X-Goog-Api-Key"),
		strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	id := s.record(turn)
	step := s.script(turn)

	w.Header().Set("Content-Type", "application/json")
	if step.action == fail {
		if step.retryAfter > 0 {
			w.Header().Set("Retry-After", fmt.Sprintf("%.0f", step.retryAfter.Seconds()))
		}
		w.WriteHeader(step.status)
		_, _ = fmt.Fprint(w, format.failure(step))
		return
	}
	if body.Stream {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	if step.action == stall {
		_ = http.NewResponseController(w).Flush()
		select {
		case <-r.Context().Done():
		case <-s.closing:
		}
		return
	}
	reply := step.reply(turn)
	reply.id = id
	if body.Stream {
		_, _ = fmt.Fprint(w, strings.Join(format.events(reply, turn.Model), "\n\n"), "\n\n")
	} else {
		_, _ = fmt.Fprint(w, format.whole(reply, turn.Model))
	}
}
