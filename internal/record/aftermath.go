package record

// Aftermath is what has been done about a run's coming to rest, so that none of it is done twice.
type Aftermath struct {
	PullRequest string `json:"pull_request,omitempty"`
	// Pushed is the commit that the pull request has, and Notified the Seq of the last rest that was told of.
	Pushed   string `json:"pushed,omitempty"`
	Notified int    `json:"notified,omitempty"`
}

const aftermathFile = "aftermath.json"

// Aftermath reads what has been done.
func (r *Run) Aftermath() (Aftermath, error) { return readIfThere[Aftermath](r.path(aftermathFile)) }

// SaveAftermath replaces it.
func (r *Run) SaveAftermath(done Aftermath) error { return WriteJSON(r.path(aftermathFile), done) }
