package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// awaitPipe reports whether a pipe's reader has taken all that was written to it,
// and waits for that while the reader makes progress. A write that succeeds proves
// nothing: the bytes may lie in the kernel until the reader exits without them.
func awaitPipe(file *os.File, patience time.Duration) (bool, error) {
	if info, err := file.Stat(); err != nil || info.Mode()&fs.ModeNamedPipe == 0 {
		return true, err
	}
	fd, before := int(file.Fd()), 0
	var deadline time.Time
	for timeout := 0; ; timeout = 1 {
		// No event is asked for, so this returns early only if the reader has gone.
		closed, err := unix.Poll([]unix.PollFd{{Fd: int32(fd)}}, timeout)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return false, fmt.Errorf("watch %s: %w", file.Name(), err)
		}
		unread, err := unix.IoctlGetInt(fd, unix.TIOCINQ)
		switch {
		case err != nil || unread == 0: // a kernel that cannot tell leaves us the write's word
			return true, nil
		case closed > 0:
			return false, errors.New("the pipe was closed with results unread; they are still owed, and the next run prints them")
		case unread != before:
			before, deadline = unread, time.Now().Add(patience)
		case time.Now().After(deadline):
			return false, nil
		}
	}
}
