package proc

// Tail is a writer that keeps the last Limit bytes.
type Tail struct {
	Limit int
	kept  []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.kept = append(t.kept, p[max(len(p)-t.Limit, 0):]...)
	if len(t.kept) > 2*t.Limit {
		t.kept = t.kept[:copy(t.kept, t.kept[len(t.kept)-t.Limit:])]
	}
	return len(p), nil
}

func (t *Tail) String() string { return string(t.kept[max(len(t.kept)-t.Limit, 0):]) }
