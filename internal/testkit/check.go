package testkit

import (
	"bytes"
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"sync"
	"time"
)

// T is what both testing and rapid offer.
type T interface {
	Helper()
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Must ends the test on an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Equal compares deeply.
func Equal[V any](t T, got, want V) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %.2000s\nwant %.2000s", fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

// Contains checks that a text or an error has each of the parts.
func Contains(t T, text any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if s := fmt.Sprintf("%s", text); !strings.Contains(s, part) {
			t.Errorf("%q is not in %.2000s", part, s)
		}
	}
}

// Lacks checks that a text or an error has none of the parts.
func Lacks(t T, text any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if s := fmt.Sprintf("%s", text); strings.Contains(s, part) {
			t.Errorf("%q is in %.2000s", part, s)
		}
	}
}

// Eventually waits for something that another process or a real socket brings about.
// The limit only keeps a broken test from hanging.
func Eventually(t T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

// Together runs f n times at once, and waits.
func Together(n int, f func(i int)) {
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { f(i) })
	}
	group.Wait()
}

// Buffer is a bytes.Buffer that several goroutines may use.
type Buffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

// Logger returns a logger that writes everything to the buffer.
func (b *Buffer) Logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(b, &slog.HandlerOptions{Level: slog.LevelDebug}))
}
