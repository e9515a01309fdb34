package toolgen_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

const room = 1000

var readOn = regexp.MustCompile(`pointer "([^"]*)" and skip (\d+)`)

// show checks that the result is JSON, and fits.
func show(t T, body, pointer string, skip int) *toolgen.Result {
	t.Helper()
	r := reply("application/json", body)
	r.Show(toolgen.Window{Pointer: pointer, Skip: skip, MaxChars: room, Rereadable: true})
	if shown := r.JSON(); !json.Valid(shown) || len(utf16.Encode([]rune(string(shown)))) > room {
		t.Fatalf("%s", shown)
	}
	return r
}

// readAll follows the notes from the first result on, and returns each page of the member "v".
func readAll(t T, body string) (pages []string) {
	t.Helper()
	r := show(t, body, "", 0)
	Contains(t, r.Data, `"cursor":"c"`)
	first, _ := jsondoc.Find(jsondoc.Raw(r.Data), "/v")
	pages = []string{string(jsondoc.Marshal(first))}
	for next := readOn.FindStringSubmatch(r.Note); next != nil; next = readOn.FindStringSubmatch(r.Note) {
		skip, _ := strconv.Atoi(next[2])
		r = show(t, body, next[1], skip)
		pages = append(pages, string(r.Data))
	}
	return pages
}

func TestTheNotesLeadToEveryItemOnce(t *testing.T) {
	Property(t, func(t *rapid.T) {
		var items, got []string
		for i, text := range rapid.SliceOfN(AnyText, 30, 200).Draw(t, "texts") {
			items = append(items, fmt.Sprintf(`{"n":%d,"text":%s}`, i, Quote(text)))
		}
		for _, page := range readAll(t, `{"v":[`+strings.Join(items, ",")+`],"cursor":"c"}`) {
			got = append(got, page[1:len(page)-1])
		}
		Equal(t, strings.Join(got, ","), strings.Join(items, ","))
	})
}

func TestTheNotesLeadToEveryCharacterOnce(t *testing.T) {
	Property(t, func(t *rapid.T) {
		whole, got := strings.Repeat(AnyText.Draw(t, "text")+"😀", 200), ""
		for _, page := range readAll(t, `{"v":`+Quote(whole)+`,"cursor":"c"}`) {
			got += jsondoc.Raw(page).Text()
		}
		Equal(t, got, whole)
	})
}

func TestAnyReplyFits(t *testing.T) {
	Property(t, func(t *rapid.T) {
		body := string(jsondoc.Marshal(rapid.SliceOfN(AnyJSON(3), 1, 20).Draw(t, "tree")))
		if r := show(t, body, "", 0); string(r.Data) != body && r.Note == "" {
			t.Errorf("it was cut with no note")
		}
	})
}

func TestAnItemTooLargeByItselfIsEntered(t *testing.T) {
	body := `[1,{"text":"` + strings.Repeat("x", 5000) + `"},3]`
	Contains(t, show(t, body, "", 1).Note, `pointer "/1/text" and skip`, `pointer "" and skip 2`)
}

func TestAPointerToNothingNamesWhatThereIs(t *testing.T) {
	Contains(t, show(t, `{"items":[],"a/b":1}`, "/data/items", 0).Failure, "Try /items, /a~1b.")
}

func TestAWriteIsNeverToBeRepeatedForTheRest(t *testing.T) {
	r := reply("text/plain", strings.Repeat("x", 5000))
	r.Show(toolgen.Window{MaxChars: room})
	Contains(t, r.Note, "of 5000 characters", "Do not repeat the call")
	Lacks(t, r.Note, "aura_read")
}

func TestTheNoteTeachesHowToAskForLess(t *testing.T) {
	Contains(t, show(t, `{"rows":[`+strings.Repeat(`{"id":1,"title":"a"},`, 100)+`{}]}`, "", 0).Note, "fields, from: id, title.")
	for _, rereadable := range []bool{true, false} {
		page := reply("text/html", "\n <p>"+strings.Repeat("Hello ", 500))
		page.Show(toolgen.Window{Rereadable: rereadable})
		Equal(t, strings.Contains(page.Note, "markdown: true"), rereadable)
	}
}

func TestADefaultResultIsSmallInBytesToo(t *testing.T) {
	list := func(item string, n int) string { return "[" + strings.Repeat(item+",", n) + "0]" }
	for _, body := range []string{list(`"日本語の文章です。"`, 2000), list(`"a"`, 7000), Quote(strings.Repeat("😀", 14_000)),
		`["` + strings.Repeat("a", 15_000) + `",` + list(`"語"`, 20_000)[1:]} {
		r := reply("application/json", body)
		r.Show(toolgen.Window{MaxChars: 30_000})
		if quoted := len(Quote(string(r.JSON()))); quoted > 40_000 || quoted < 30_000 {
			t.Errorf("%.20s… takes %d bytes", body, quoted)
		}
		raised := reply("application/json", body)
		raised.Show(toolgen.Window{MaxChars: 100_000})
		Equal(t, string(raised.Data), body)
	}
}

func TestHeadersCannotCrowdOutTheData(t *testing.T) {
	header := http.Header{"Location": {"/a"}}
	for i := range 100 {
		header.Set(fmt.Sprintf("X-Of-Some-Length-%d-Page", i), strings.Repeat(`"`, 5000))
	}
	r := toolgen.FromReply(200, header, []byte("[1]"))
	r.Show(toolgen.Window{MaxChars: room})
	Equal(t, len(r.JSON()) <= room, true)
	Contains(t, r.JSON(), `"data":[1]`, `"Location":"/a"`)
}

func FuzzWindow(f *testing.F) {
	f.Add(`{"a":[1,"é"],"b":{"c":"text"}}`, "/0/b", uint8(0), uint8(60))
	f.Add(`"text"`, "", uint8(3), uint8(200))
	f.Fuzz(func(t *testing.T, item, pointer string, skip, times uint8) {
		show(t, item, pointer, int(skip))
		show(t, "["+strings.Repeat(item+",", int(times))+item+"]", pointer, int(skip))
	})
}
