package session_test

import (
	"context"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aura-mcp/aura-mcp/aura"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
	"github.com/aura-mcp/aura-mcp/session"
)

// oneFile returns a store that holds the key "k", and that key's file.
func oneFile(t *testing.T, log *Buffer) (session.Store, string) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "sessions")
	store := openFiles(t, dir, log)
	put(t, store, "k", "1", 0)
	paths, _ := filepath.Glob(filepath.Join(dir, "*.json"))
	Equal(t, len(paths), 1)
	return store, paths[0]
}

// The sample must open in every release. A new format gets a sample beside it.
func TestTheStoredSampleOfVersion1Opens(t *testing.T) {
	dir := t.TempDir()
	Must(t, os.CopyFS(dir, os.DirFS(Testdata(t, "home-v1/sessions"))))
	s := session.New(session.Options{Store: openFiles(t, dir, new(Buffer)),
		Name: "blog", Site: &url.URL{Scheme: "https", Host: "blog.example"}})
	now := load(t, s)
	Equal(t, now.SignedIn(), true)
	Equal(t, now.Token(), "sample-token")
	Equal(t, sent(now, "GET", "https://blog.example/api/posts").Get("Cookie"), "sid=sample-cookie")
	state, _ := now.State("")
	Equal(t, state.Only, []string{"create_post", "logout"})
}

func TestFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has access lists, not modes")
	}
	_, path := oneFile(t, new(Buffer))
	Must(t, filepath.Walk(filepath.Dir(path), func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is %v", path, info.Mode())
		}
		return err
	}))
}

func TestADamagedFileIsSetAside(t *testing.T) {
	for _, damage := range []string{"", `{"version":1,"val`, "\x00\x00\x00", `{"version":1}`} {
		var log Buffer
		store, path := oneFile(t, &log)
		WriteText(t, path, damage)
		Equal(t, get(t, store, "k"), "")
		Equal(t, ReadText(t, path+".damaged"), damage)
		Contains(t, &log, "set aside", filepath.Base(path))
		put(t, store, "k", "2", 0)
		Equal(t, get(t, store, "k"), "2")
	}
}

func TestANewerFileIsLeftUntouched(t *testing.T) {
	const newer = `{"version":2,"expires":{"in another":"shape"}}`
	var log Buffer
	store, path := oneFile(t, &log)
	WriteText(t, path, newer)
	for _, value := range []string{"2", ""} {
		put(t, store, "k", value, 0)
		Equal(t, get(t, store, "k"), value)
	}
	Equal(t, ReadText(t, path), newer)
	Contains(t, &log, "newer aura-mcp")
}

func TestLeftoversAreSwept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, path := oneFile(t, new(Buffer))
		put(t, store, "brief", "1", time.Second)
		WriteText(t, path+"123456", "what a killed writer left")
		WriteText(t, path+".damaged", "kept for its owner")
		ctx, stop := context.WithTimeout(t.Context(), 2*time.Minute)
		defer stop()
		store.Watch(ctx, func(string) {})
		left, _ := filepath.Glob(filepath.Join(filepath.Dir(path), "*.json*"))
		Equal(t, left, []string{path, path + ".damaged"})
	})
}

func TestASignOutLeavesNoCopy(t *testing.T) {
	const newer = `{"version":2}`
	for _, besideNewer := range []bool{false, true} {
		opts, dir := options(), t.TempDir()
		opts.Store = openFiles(t, dir, new(Buffer))
		s := session.New(opts)
		Must(t, s.Reset(t.Context(), session.SignedIn, "the-token"))
		paths, _ := filepath.Glob(filepath.Join(dir, "*.json"))
		stem := strings.TrimSuffix(paths[0], ".json")
		for _, end := range []string{".json123", ".json.damaged", ".v1.json", ".v1.json456", ".v1.json.damaged"} {
			WriteText(t, stem+end, ReadText(t, paths[0]))
		}
		if besideNewer {
			WriteText(t, paths[0], newer)
			paths = append(paths, stem+".v1.json")
		}
		put(t, opts.Store, "another", "1", 0)
		finish(t, load(t, s).Begin(), session.Outcome{Event: session.SignedOut})
		left, _ := filepath.Glob(stem + "*")
		Equal(t, left, paths)
		for _, path := range left {
			Lacks(t, ReadText(t, path), "the-token")
		}
		Equal(t, ReadText(t, paths[0]) == newer, besideNewer)
		Equal(t, get(t, opts.Store, "another"), "1")
	}
}

func TestASignOutNeedsNoLock(t *testing.T) {
	opts, dir := options(), t.TempDir()
	opts.Store = openFiles(t, dir, new(Buffer))
	Must(t, session.New(opts).Reset(t.Context(), session.SignedIn, "the-token"))
	locks, _ := filepath.Glob(filepath.Join(dir, "lock-*"))
	Must(t, os.Remove(locks[0]))
	Must(t, os.Symlink(filepath.Join("no", "such"), locks[0]))
	Must(t, session.New(opts).Reset(t.Context(), session.SignedOut, ""))
	Equal(t, load(t, session.New(opts)).Anonymous(), true)
}

// A session with an OAuth grant is version 2, so that a release which would drop the grant leaves it alone.
func TestTheStoredSampleOfVersion2OpensAndOnlyAGrantNeedsIt(t *testing.T) {
	dir := t.TempDir()
	Must(t, os.CopyFS(dir, os.DirFS(Testdata(t, "home-v2/sessions"))))
	store := openFiles(t, dir, new(Buffer))
	s := session.New(session.Options{Store: store, Name: "blog", Site: &url.URL{Scheme: "https", Host: "blog.example"}})
	Equal(t, []string{load(t, s).Token(), load(t, s).RefreshToken()}, []string{"sample-token", "sample-refresh-token"})
	for refresh, want := range map[string]string{"": `{"version":1,`, "another": `{"version":2,`} {
		_, err := load(t, s).Begin().Finish(t.Context(), session.Outcome{Event: session.SignedIn, Token: "t", RefreshToken: refresh})
		Must(t, err)
		stored, err := store.Load(t.Context(), s.Key())
		Must(t, err)
		Contains(t, stored, want)
	}
}

func TestTheStoredSampleOfVersion3Opens(t *testing.T) {
	dir := t.TempDir()
	Must(t, os.CopyFS(dir, os.DirFS(Testdata(t, "home-v3/sessions"))))
	store := openFiles(t, dir, new(Buffer))
	now := load(t, session.New(session.Options{Store: store, Name: "blog", Site: &url.URL{Scheme: "https", Host: "blog.example"}}))
	Equal(t, []string{now.Token(), now.Account()}, []string{"sample-token", "0f1e2d3c4b5a6978"})
	Equal(t, now.SendAs(), aura.SendToken{Header: "Authorization", Prefix: "Token"})
}
