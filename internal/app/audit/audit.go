// Package audit writes one line of JSON for each call.
package audit

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/aura-mcp/aura-mcp/bridge"
)

const (
	rotateAt = 16 << 20
	// lookEvery is how often the file is opened again, to notice what other processes have written or rotated.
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
	midLine bool // the log does not end with a line break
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

// line is the stored form of a call.
type line struct {
	Time       time.Time `json:"time"`
	User       string    `json:"user"`
	Site       string    `json:"site"`
	Capability string    `json:"capability"`
	Status     int       `json:"status"`
	DurationMS float64   `json:"duration_ms"`
	RequestID  string    `json:"request_id"`
	Outcome    string    `json:"outcome"`
}

// Write adds a call's line. A failure is logged, and does not fail the call, which has already run.
func (l *Log) Write(r bridge.Record) {
	data, _ := json.Marshal(&line{ // it has no value that JSON cannot hold
		r.Time.UTC(), cmp.Or(r.User, "local"), r.Site, r.Capability, r.Status,
		float64(r.Duration.Microseconds()) / 1000, r.RequestID, r.Outcome,
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	var err error
	if l.path != "" && (l.midLine || l.size >= rotateAt || time.Since(l.looked) > lookEvery) {
		err = l.lookLocked()
	}
	if err = errors.Join(err, l.appendLocked(data)); err != nil && !l.failing {
		l.log.Error("the audit log cannot be written", "error", err)
	}
	l.failing = err != nil
}

// appendLocked writes a line in one call. If a full disk cut the last line short, that one is ended first.
func (l *Log) appendLocked(data []byte) error {
	data = append(data, '\n')
	if l.midLine {
		data = slices.Insert(data, 0, '\n')
	}
	n, err := l.out.Write(data)
	l.size += int64(n)
	if n > 0 {
		l.midLine = data[n-1] != '\n'
	}
	return err
}

// lookLocked rotates the file if it is full, and opens whatever is then at its path.
func (l *Log) lookLocked() error {
	l.looked = time.Now()
	l.size = 0
	rotateErr := rotateIfFull(l.path)
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if l.file != nil {
		_ = l.file.Close() // each write to it has already reported its error
	}
	l.file = file
	l.out = file
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		l.midLine = endsMidLine(l.path, info.Size())
		if rotateErr == nil {
			l.size = info.Size()
		}
	}
	return rotateErr
}

func endsMidLine(path string, size int64) bool {
	file, err := os.Open(path)
	if err != nil {
		return false // a log may be open to writing only
	}
	defer func() { _ = file.Close() }()
	// Two bytes are asked for: a second one means that another process was in the middle of its write.
	var last [2]byte
	n, _ := file.ReadAt(last[:], size-1)
	return n == 1 && last[0] != '\n'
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
