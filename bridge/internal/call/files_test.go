package call_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// large is past what stays in memory, and is no text.
var large = strings.Repeat("\x00\xff\r\n", 5<<18)

// withFiles serves a site that has a read and an upload at /it, and an upload that needs consent.
func withFiles(t *testing.T) (site *Site, r *rig.Rig, folder string) {
	const schema = `{"type":"object","properties":{"file":{"type":"string","format":"binary"},
		"more":{"type":"array","items":{"type":"string","format":"binary"}}}}`
	upload := Cap{ID: "upload", Route: "POST /it", Schema: schema, Action: `"encoding":"multipart"`}
	purge := upload
	purge.ID = "purge"
	manifest := strings.Replace(Manifest("", rig.ReadAndWrite[0], upload, purge), `"capabilities"`, `"capabilities":{},"x-capabilities"`, 1)
	site, folder = NewSite(t, manifest), t.TempDir()
	return site, rig.Serve(t, bridge.Site{URL: site.URL, Files: folder, Token: token, Shared: true}), folder
}

func sending(capability, path string) bridge.Call {
	return bridge.Call{Capability: capability, Arguments: json.RawMessage(`{"file":{"path":` + Quote(path) + "}}")}
}

func namesIn(folder string) []string {
	entries, _ := os.ReadDir(folder)
	names := []string{}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestAFileComesInAndGoesOutByteForByte(t *testing.T) {
	for _, content := range []string{large, large[:100]} {
		site, r, folder := withFiles(t)
		WriteText(t, filepath.Join(folder, "a.zip"), "mine")
		site.Handle("/it", Respond(200, content, "Content-Type", "application/zip", "Content-Disposition", `inline; filename="../a.zip"`))
		result := r.Call(t.Context(), bridge.Call{Capability: "read"})
		Equal(t, result.File, &toolgen.File{Path: filepath.Join(folder, "a (2).zip"), Bytes: int64(len(content)), Type: "application/zip"})
		Equal(t, []any{result.Media == nil, namesIn(folder)}, []any{true, []string{"a (2).zip", "a.zip"}})

		site.Handle("/it", nil)
		Equal(t, r.Call(t.Context(), sending("upload", result.File.Path)).Failure, nil)
		Equal(t, strings.Contains(site.Hits("/it")[1].Body, "\r\n\r\n"+content+"\r\n--"), true)
	}
}

func TestWhatIsNotSaved(t *testing.T) {
	site, r, folder := withFiles(t)
	for want, reply := range map[string]http.HandlerFunc{
		`"data":"words"`:    Respond(200, "words", "Content-Type", "text/plain"),
		`"attached"`:        Respond(200, "\x89PNG\r\n\x1a\n", "Content-Type", "image/png"),
		`"status":204}`:     Respond(204, "", "Content-Type", "application/zip"),
		`"status":404`:      Respond(404, large, "Content-Type", "application/zip"),
		"holds a credentia": Respond(200, large+token, "Content-Type", "application/zip"),
		"closed before":     Respond(200, large, "Content-Type", "application/zip", "Content-Length", "9000000"),
	} {
		site.Handle("/it", reply)
		Contains(t, r.Call(t.Context(), bridge.Call{Capability: "read"}).JSON(), want)
		Equal(t, namesIn(folder), []string{})
	}
}

func TestWhatIsNotSent(t *testing.T) {
	site, r, folder := withFiles(t)
	WriteText(t, filepath.Join(folder, ".env"), "TOKEN="+secret.InReply)
	Must(t, os.Truncate(WriteText(t, filepath.Join(folder, "huge"), ""), 1<<30+1))
	for path, why := range map[string]string{
		WriteText(t, filepath.Join(t.TempDir(), "private"), ""): "escapes", ".env": "mask of a secret", "huge": "limit of 1 GiB",
	} {
		Contains(t, r.Call(t.Context(), sending("upload", path)).Failure, why, "Nothing was sent")
	}
	Equal(t, len(site.Hits("")), 0)
}

func TestALargeDownloadWithNoFolderNamesTheSetting(t *testing.T) {
	site, agent := rig.SiteWith(t, rig.ReadAndWrite...)
	site.Handle("/it", Respond(200, large, "Content-Type", "application/zip"))
	Contains(t, agent.Fails("too_large", "read", "{}").Note, "files folder")
}

func TestAServersUsersHaveNoFolder(t *testing.T) {
	site, r, folder := withFiles(t)
	ann := bridge.WithUser(t.Context(), "ann")
	site.Handle("/it", Respond(200, "\x00", "Content-Type", "application/zip"))
	Equal(t, r.Call(ann, bridge.Call{Capability: "read"}).Media, []byte{0})
	Contains(t, r.Call(ann, sending("upload", WriteText(t, filepath.Join(folder, "a"), ""))).Failure, "no files folder")
}

func TestTheFileThatWasApprovedIsTheOneSent(t *testing.T) {
	site, r, folder := withFiles(t)
	path, call := WriteText(t, filepath.Join(folder, "a.txt"), "approved"), sending("purge", "a.txt")
	shown, err := r.Preview(t.Context(), call)
	Must(t, err)
	Contains(t, shown, "filename=\"a.txt\"\n", "\n\n(the file \"a.txt\", 8 bytes)\n--", "Authorization: Bearer [hidden]\n")
	call.Confirm = func(question string) bool {
		Contains(t, question, fmt.Sprintf(`the file "a.txt", 8 bytes, SHA-256 %x`, sha256.Sum256([]byte("approved"))))
		return os.Rename(WriteText(t, path+".new", "replaced"), path) == nil
	}
	Equal(t, r.Call(t.Context(), call).Failure, nil)
	Contains(t, site.Hits("/it")[0].Body, "approved")
	call.Confirm = func(string) bool { return WriteText(t, path, "edited where it is") != "" }
	Contains(t, r.Call(t.Context(), call).Failure, "changed after it was checked")
}

func TestOutputGetsTheBodyAsItCameOrElseWhatIsLeftOfIt(t *testing.T) {
	site, r, folder := withFiles(t)
	const spaced = "{\n \"a\": \"\\u00e9\", \"b\": 1.0\n}\n"
	for _, c := range []struct {
		body, want string
		call       bridge.Call
	}{
		{spaced, spaced, bridge.Call{}}, {large, large, bridge.Call{}}, {"", "", bridge.Call{}}, {token, token, bridge.Call{}},
		{spaced, `{"b":1.0}`, bridge.Call{Fields: []string{"b"}}}, {spaced, "é", bridge.Call{Pointer: "/a"}},
	} {
		var out strings.Builder
		site.Handle("/it", Respond(200, c.body))
		c.call.Capability, c.call.Output = "read", &out
		result := r.Call(t.Context(), c.call)
		Equal(t, []any{out.String() == c.want, result.File.Bytes, namesIn(folder)}, []any{true, int64(len(c.want)), []string{}})
		Lacks(t, result.JSON(), token)
	}
}

func TestAMaskIsNeverWrittenBack(t *testing.T) {
	site := NewSite(t, Manifest("", rig.ReadAndWrite...))
	site.Handle("/it", Respond(200, Quote("TOKEN="+token)))
	agent := rig.Serve(t, bridge.Site{URL: site.URL, Token: token}).Connect()
	masked := string(agent.OK("read", "{}").Data)
	Contains(t, agent.Fails("invalid_arguments", "write", `{"text":`+masked+"}").Error, "mask", "Nothing was sent")
	Equal(t, len(site.Hits("")), 1)
	agent.OK("read", `{"q":`+masked+"}")
	agent.OK("write", `{"text":"[hidden] { display: none }"}`)
}

func TestAPreviewHasWhatTheSessionAddsAndNoSecret(t *testing.T) {
	site := NewSite(t, strings.Replace(Manifest("", rig.ReadAndWrite...), "{", `{"x-send-token":{"query":"key"},`, 1))
	site.Handle("/it", Respond(200, "{}", "Set-Cookie", "csrftoken=zq1"))
	r := rig.Serve(t, bridge.Site{URL: site.URL, Token: "zq2", Headers: map[string]string{"X-Key": "zq3"}})
	r.Call(t.Context(), bridge.Call{Capability: "read"})
	shown, err := r.Preview(t.Context(), bridge.Call{Capability: "write"})
	Must(t, err)
	Contains(t, shown, "/it?key=[hidden]\n", "Origin: "+site.URL, "X-Csrftoken: [hidden]", "X-Key: [hidden]", "Cookie: [hidden]")
	Lacks(t, shown, "zq")
}

func TestACallOpensAtMostAHundredFiles(t *testing.T) {
	site, r, folder := withFiles(t)
	WriteText(t, filepath.Join(folder, "a"), "a")
	for count, want := range map[int]string{100: `"status":200`, 101: "more than the limit of 100"} {
		arguments := `{"more":[{"path":"a"}` + strings.Repeat(`,{"path":"a"}`, count-1) + "]}"
		Contains(t, r.Call(t.Context(), bridge.Call{Capability: "upload", Arguments: json.RawMessage(arguments)}).JSON(), want)
	}
	Equal(t, len(site.Hits("/it")), 1)
}

func TestADownloadAtASignedURLIsSavedUnlessThatHasTheToken(t *testing.T) {
	site, r, folder := withFiles(t)
	store := NewSite(t, "")
	store.Handle("/a.zip", Respond(200, large, "Content-Type", "application/zip"))
	for query, want := range map[string]string{"sig=1": `"type":"application/zip"`, "token=" + token: "holds a credential"} {
		site.Handle("/it", Respond(302, "", "Location", store.URL+"/a.zip?"+query))
		Contains(t, r.Call(t.Context(), bridge.Call{Capability: "read"}).JSON(), want)
	}
	Equal(t, namesIn(folder), []string{"a.zip"})
	Equal(t, len(store.Hits("/a.zip")), 1)
	Lacks(t, store.Last("/a.zip").Header, token)
}
