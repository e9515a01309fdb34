// Package tuning fits Go's runtime to a program that starts often, and then makes one small call at a time.
// GOGC and GOMAXPROCS in the environment win over it.
package tuning

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

// startPercent puts the first collection at 16 MiB. At the usual 4 MiB it falls within other packages' init, and frees little.
const startPercent = 400

var endStart = func() {}

// This package imports so little that its init runs before those that allocate much.
func init() {
	if os.Getenv("GOGC") != "" {
		return
	}
	usual := debug.SetGCPercent(startPercent)
	endStart = sync.OnceFunc(func() { debug.SetGCPercent(usual) })
	runtime.AddCleanup(new(*int), func(end func()) { end() }, endStart) // which the first collection runs
}

// OneClient is the standard input of a program that serves one client.
//
// A call passes through four goroutines, and waking another thread for each costs a fifth of it. So from the first call on,
// they share one. That needs an input that Go can poll, as a blocking read would hold on to that thread.
type OneClient struct {
	In *os.File

	polled bool
	called sync.Once
}

// ForOneClient prepares the input. The caller must Close it.
func ForOneClient() *OneClient {
	in, polled := pollable(os.Stdin, os.Stdout, os.Stderr)
	return &OneClient{In: in, polled: polled}
}

// AfterCall is to be called after each of the client's calls.
func (c *OneClient) AfterCall() {
	c.called.Do(func() {
		endStart()
		if c.polled && os.Getenv("GOMAXPROCS") == "" {
			runtime.GOMAXPROCS(1)
		}
	})
}

// Close leaves the input as it was, for a program that reads it next.
func (c *OneClient) Close() {
	if c.polled {
		restoreBlocking(c.In)
	}
}
