// Package panics confines a panic to the unit of work in which it occurs.
package panics

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
)

// ErrRecovered is returned by RunWithRecover when its function panicked.
var ErrRecovered = errors.New("recovered from a panic")

// RunWithRecover returns the error of run. If run panics, it logs the value and the stack and
// returns ErrRecovered.
func RunWithRecover(log *slog.Logger, run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			log.Error("panic", "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
			err = ErrRecovered
		}
	}()
	return run()
}
