// Package startup holds garbage collection off while the program's packages initialise. The Temporal server brings
// nine hundred that do, and collecting among them frees little and takes up to a third of a short command's processor time.
package startup

import (
	"runtime/debug"
	"sync"
	"time"
)

// This package imports so little that Go initialises it before most of those.
var usual = debug.SetGCPercent(-1)

var resumed sync.Once

// Tests, and other programs that only link this package, never call Done.
func init() { time.AfterFunc(time.Second, Done) }

// Done lets garbage be collected again.
func Done() { resumed.Do(func() { debug.SetGCPercent(usual) }) }
