package web

import (
	"context"
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// maxUnsent is how many bytes a connection may hold that the client has no room for.
const maxUnsent = 64 << 10

// listen binds an address whose connections make a writer wait as soon as the client
// stops reading. Linux would otherwise take 4 MiB more, which for a stream is thousands
// of patients, each with an entry in the log of reads. TCP_NOTSENT_LOWAT leaves the
// bytes in flight unbounded, which a small send buffer would not, and connections
// inherit it. Multipath TCP is off, since older kernels ignore the option there.
func listen(address string) (net.Listener, error) {
	config := net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) error {
		return socket.Control(func(fd uintptr) {
			// A sandbox may lack the option, and then a stalled stream only costs more.
			_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, maxUnsent)
		})
	}}
	config.SetMultipathTCP(false)
	return config.Listen(context.Background(), "tcp", address)
}
