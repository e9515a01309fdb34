// Package audit writes one line of JSON for each call.
package audit

import (
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

const (
	rotateAt = 16 << 20
	// Between looks at the file, its size is counted. A look notices what other
	// processes have written or rotated.
	lookEvery = time.Second
)

// Log is an audit log. Each line is one append, so several processes can share
// a file. It is written before the call's result, and never buffered.
type Log struct {
	log  *slog.Logger
	path string // empty for a stream

	mu      sync.Mutex
	out     io.Writer
	file    *os.File
	size    int64
	looked  time.Time
	failing bool
	line    []byte
}

// Stream returns a log that writes to w.
func Stream(w io.Writer, log *slog.Logger) *Log { return &Log{out: w, log: log} }

// Open returns a log that appends to a file, which moves to path.1 at 16 MiB.
func Open(path string, log *slog.Logger) (*Log, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	l := &Log{path: path, log: log}
	return l, l.lookLocked()
}

// Write adds a call's line. A failure is logged, and does not fail the call, which has already run.
func (l *Log) Write(r bridge.Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var err error
	if l.path != "" && (l.size >= rotateAt || time.Since(l.looked) > lookEvery) {
		err = l.lookLocked()
	}
	l.line = appendLine(l.line[:0], r)
	n, writeErr := l.out.Write(l.line)
	l.size += int64(n)
	if err = errors.Join(err, writeErr); err != nil && !l.failing {
		l.log.Error("the audit log cannot be written", "error", err)
	}
	l.failing = err != nil
}

func appendLine(b []byte, r bridge.Record) []byte {
	user := r.User
	if user == "" {
		user = "local"
	}
	b = r.Time.UTC().AppendFormat(append(b, `{"time":"`...), time.RFC3339Nano)
	b = jsondoc.AppendString(append(b, `","user":`...), user)
	b = jsondoc.AppendString(append(b, `,"site":`...), r.Site)
	b = jsondoc.AppendString(append(b, `,"capability":`...), r.Capability)
	b = strconv.AppendInt(append(b, `,"status":`...), int64(r.Status), 10)
	b = strconv.AppendFloat(append(b, `,"duration_ms":`...), float64(r.Duration.Microseconds())/1000, 'f', -1, 64)
	b = jsondoc.AppendString(append(b, `,"request_id":`...), r.RequestID)
	b = jsondoc.AppendString(append(b, `,"outcome":`...), r.Outcome)
	return append(b, "}\n"...)
}

// lookLocked rotates the file if it is full, and opens whatever is then at its path.
func (l *Log) lookLocked() error {
	l.looked, l.size = time.Now(), 0
	rotateErr := rotateIfFull(l.path)
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if l.file != nil {
		_ = l.file.Close() // each write to it has already reported its error
	}
	l.file, l.out = file, file
	if info, err := file.Stat(); err == nil && rotateErr == nil {
		l.size = info.Size()
	}
	return rotateErr
}

func rotateIfFull(path string) error {
	full := func() bool {
		info, err := os.Stat(path)
		return err == nil && info.Size() >= rotateAt
	}
	if !full() {
		return nil
	}
	// Without the lock, a second process could move the new, empty file over the old lines.
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	if !full() {
		return nil
	}
	return os.Rename(path, path+".1")
}

// Close closes the file, if there is one.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		return nil
	}
	return l.file.Close()
}
