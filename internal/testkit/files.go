package testkit

import (
	"encoding/pem"
	"flag"
	"os"
	"path/filepath"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the snapshots in testdata/")

// Testdata returns the path of a file in the project's testdata folder.
func Testdata(t testing.TB, name string) string {
	t.Helper()
	dir, err := os.Getwd()
	Must(t, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return filepath.Join(dir, "testdata", name)
}

// ReadText returns a file's text.
func ReadText(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	Must(t, err)
	return string(data)
}

// WriteText writes text to a path, whose folders it makes, and returns the path.
func WriteText(t testing.TB, path, text string) string {
	t.Helper()
	Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// WritePEM saves a certificate or a key in a new folder, and returns its path.
func WritePEM(t testing.TB, kind string, der []byte) string {
	t.Helper()
	return WriteText(t, filepath.Join(t.TempDir(), "file.pem"), string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
}

// Snapshot compares text with a file in testdata or, with -update, writes it there.
func Snapshot(t testing.TB, name, text string) {
	t.Helper()
	path := Testdata(t, name)
	if *update {
		WriteText(t, path, text)
	}
	if ReadText(t, path) != text {
		t.Errorf("testdata/%s is out of date; run this test with -update, and review the diff", name)
	}
}
