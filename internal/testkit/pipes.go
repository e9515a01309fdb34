package testkit

import (
	"context"
	"net"
)

// Pipes is a network with no sockets, which a synctest bubble can wait on. Every address leads to its one listener.
type Pipes chan net.Conn

// Addr implements net.Listener.
func (p Pipes) Addr() net.Addr { return new(net.TCPAddr) }

// Close implements net.Listener.
func (p Pipes) Close() error {
	close(p)
	return nil
}

// Accept implements net.Listener.
func (p Pipes) Accept() (net.Conn, error) {
	if conn, open := <-p; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

// Dial connects to the listener.
func (p Pipes) Dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	p <- far
	return near, nil
}
