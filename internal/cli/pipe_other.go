//go:build !linux

package cli

import (
	"os"
	"time"
)

// awaitPipe takes a write that succeeded for delivered: here the writing end of a
// pipe does not tell how much is unread.
func awaitPipe(*os.File, time.Duration) (bool, error) { return true, nil }
