//go:build !linux

package web

import "net"

func listen(address string) (net.Listener, error) { return net.Listen("tcp", address) }
