package files_test

import (
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/aura-mcp/aura-mcp/internal/base/files"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestOnlyRegularFilesInTheFolderOpen(t *testing.T) {
	outer := t.TempDir()
	dir := filepath.Join(outer, "files")
	Must(t, os.MkdirAll(filepath.Join(dir, "sub"), 0o700))
	inside, outside := WriteText(t, filepath.Join(dir, "sub", "a.txt"), "inside"), WriteText(t, filepath.Join(outer, "b.txt"), "outside")
	Must(t, os.Symlink(filepath.Join("sub", "a.txt"), filepath.Join(dir, "near")))
	Must(t, os.Symlink(outside, filepath.Join(dir, "far")))
	for _, path := range []string{"sub/a.txt", "./sub/../near", inside} {
		upload, err := files.Folder(dir).Open(path)
		Must(t, err)
		content, _ := io.ReadAll(upload)
		Equal(t, string(content), "inside")
		Must(t, upload.Close())
	}
	for path, why := range map[string]string{
		"../b.txt": "escapes", outside: "escapes", "far": "escapes", "sub": "not a regular file",
		"none": "only files in " + dir, "": "empty",
	} {
		_, err := files.Folder(dir).Open(path)
		Contains(t, err, why)
	}
}

func keep(t T, folder files.Folder, name, content string) string {
	draft := folder.NewDraft()
	defer draft.Close()
	_, err := io.WriteString(draft, content)
	Must(t, err)
	path, err := draft.Keep(name)
	Must(t, err)
	return path
}

func TestADraftReplacesNothingAndLeavesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	first := keep(t, files.Folder(dir), "a.pdf", "first")
	Equal(t, keep(t, files.Folder(dir), "a.pdf", "second"), filepath.Join(dir, "a (2).pdf"))
	Together(120, func(int) { keep(t, files.Folder(dir), "a.pdf", "") })
	dropped := files.Folder(dir).NewDraft()
	_, err := io.WriteString(dropped, "half")
	Must(t, err)
	dropped.Close()
	entries, _ := os.ReadDir(dir)
	Equal(t, []any{len(entries), ReadText(t, first)}, []any{122, "first"})
}

func TestWhatAKilledDownloadLeftCannotBeSentAndIsRemoved(t *testing.T) {
	dir := t.TempDir()
	killed := files.Folder(dir).NewDraft()
	defer killed.Close()
	_, err := io.WriteString(killed, "a token")
	Must(t, err)
	parts, _ := filepath.Glob(filepath.Join(dir, ".*.part"))
	_, err = files.Folder(dir).Open(parts[0])
	Contains(t, err, "not finished")
	keep(t, files.Folder(dir), "a", "")
	Equal(t, ReadText(t, parts[0]), "a token") // it may be another process's, and still grow

	own := WriteText(t, filepath.Join(dir, ".mine.part"), "")
	for _, path := range []string{own, parts[0]} {
		Must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	}
	keep(t, files.Folder(dir), "b", "")
	parts, _ = filepath.Glob(filepath.Join(dir, ".*.part"))
	Equal(t, parts, []string{own})
}

func TestNames(t *testing.T) {
	for disposition, want := range map[string]string{
		"": "7.pdf", `attachment; filename="../../.bashrc"`: "bashrc.pdf", `attachment; filename="C:\\x\\-rf a;b.zip"`: "rf a_b.zip",
		`attachment; filename=a b.zip; size=1`: "a b.zip", `filename=a.zip; filename*=UTF-8''b(1).zip`: "b_1_.zip",
		`inline; filename*=UTF-8''100%.zip; FILENAME="a;b.zip"`: "a_b.zip",
		`attachment; filename*=UTF-8''%ED%95%9C%E2%80%AE.gz`:    "한_.gz", `attachment; filename=".."`: "download.pdf",
	} {
		name := files.Suggested(http.Header{"Content-Disposition": {disposition}}, &url.URL{Path: "/invoices/7"})
		Equal(t, files.SafeName(name, "application/pdf"), want)
	}
}

func TestAnyNameMakesAVisibleFileInTheFolder(t *testing.T) {
	dir := t.TempDir()
	Property(t, func(t *rapid.T) {
		name := strings.Repeat(AnyText.Draw(t, "name"), rapid.IntRange(1, 40).Draw(t, "times"))
		path := keep(t, files.Folder(dir), files.SafeName(name, ""), "")
		Equal(t, filepath.Dir(path), dir)
		Equal(t, strings.ContainsAny(filepath.Base(path)[:1], ".- "), false)
	})
}

func TestScanFindsAWordAnywhere(t *testing.T) {
	for _, at := range []int{0, 1<<20 - 2, 1<<20 + 64<<10 - 2, 2<<20 + 64<<10 - 2, 3<<20 - 4} {
		content := strings.Repeat("x", at) + "word" + strings.Repeat("x", 3<<20-4-at)
		Equal(t, files.Scan(t.Context(), strings.NewReader(content), 3<<20, func(part []byte) error {
			if strings.Contains(string(part), "word") {
				return os.ErrExist
			}
			return nil
		}), os.ErrExist)
	}
}
