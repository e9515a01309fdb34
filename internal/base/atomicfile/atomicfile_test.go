package atomicfile_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/internal/base/atomicfile"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestAFileIsReplacedWholeOrNotAtAll(t *testing.T) {
	path := WriteText(t, filepath.Join(t.TempDir(), "file"), "old")
	Must(t, os.Chmod(path, 0o640))
	dropped, err := atomicfile.Beside(path, 0o600)
	Must(t, err)
	_, err = io.WriteString(dropped, "half")
	Must(t, err)
	dropped.Close()
	Equal(t, ReadText(t, path), "old")

	Must(t, atomicfile.Write(path, []byte("new")))
	info, err := os.Stat(path)
	Must(t, err)
	Equal(t, ReadText(t, path), "new")
	Equal(t, info.Mode(), 0o640)

	second, err := atomicfile.WriteNew(func(nth int) string { return path + strings.Repeat("+", nth-1) }, []byte("more"))
	Must(t, err)
	left, _ := filepath.Glob(path + "*")
	Equal(t, left, []string{path, second})
	Equal(t, ReadText(t, path), "new")
}

func TestTheLongestNameCanBeWritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), strings.Repeat("n", 255))
	if err := atomicfile.Write(path, []byte("whole")); err != nil {
		t.Fatal(err)
	}
	if data, _ := os.ReadFile(path); string(data) != "whole" {
		t.Errorf("it holds %q", data)
	}
}
