package spend

import "time"

// Class decides what the loop does about a failed call.
type Class string

// The classes.
const (
	// RateLimited waits until the limit resets.
	RateLimited Class = "rate-limited"
	// Transient is a provider's passing fault, retried with backoff.
	Transient Class = "transient"
	// Fatal cannot pass by itself: a bad key, no credit, a missing program.
	Fatal Class = "fatal"
	// Crashed is any other failed attempt, such as a non-zero exit or a context overflow.
	Crashed Class = "crashed"
	// TimedOut was stopped by the watchdog for turn time or for silence.
	TimedOut Class = "timed-out"
	// Invalid finished, with an answer that cannot be used.
	Invalid Class = "invalid"
	// Capped was stopped because the run's budget ran out.
	Capped Class = "capped"
)

// Failure is why a call gave no usable answer.
type Failure struct {
	Class   Class  `json:"class"`
	Message string `json:"message"`
	// Cure tells a person what to do about it.
	Cure string `json:"cure,omitempty"`
	// ResetAt is when a rate limit ends, if the provider said.
	ResetAt time.Time `json:"reset_at,omitzero"`
}
