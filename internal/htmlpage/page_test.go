package htmlpage_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/internal/htmlpage"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func read(markup string) *htmlpage.Page {
	return htmlpage.Read(&url.URL{Scheme: "https", Host: "site.test", Path: "/wiki/start"}, "text/html", []byte(markup))
}

func TestAPageIsItsContentAndThenItsFrameInBrief(t *testing.T) {
	var links strings.Builder
	for i := range 30 {
		fmt.Fprintf(&links, `<a href="/other/%d">Other %d</a>`, i, i)
	}
	page := read(`<title>Start</title><nav>` + links.String() + `<a href="?do=edit">Edit</a> Hello, Ann</nav>
		<main><header><h1>Welcome</h1></header><div hidden>Unseen</div><a href="next?a=1&amp;b=2#top">Next</a> <a href="//far.test/">Far</a>
		<form><label>Text <textarea name=t>Typed</textarea></label>
		<table><tr><td><input type=checkbox name=row value=7><td>Seven</table></form>`)
	markdown, left, err := page.Markdown(false)
	Must(t, err)
	Equal(t, page.Title, "Start")
	Equal(t, strings.HasPrefix(markdown, "# Welcome"), true)
	Contains(t, markdown, "[Next](/wiki/next?a=1&b=2)", "[Far](https://far.test/)", "| ☐7 | Seven |", "Around it: Hello, Ann",
		"[Other 11](/other/11)", "[Edit](/wiki/start?do=edit)")
	Lacks(t, markdown, "Unseen", "Typed", "Other 12")
	Equal(t, left, 18)
	markdown, _, _ = page.Markdown(true)
	Contains(t, markdown, "Other 29")
}

func TestWhatIsHiddenDoesNotKeepTheContentOpen(t *testing.T) {
	page := read(`<div role=main><div hidden></div>Text</div><nav><a href="?title=Special:UserLogin">Enter</a></nav>`)
	markdown, _, _ := page.Markdown(false)
	Contains(t, markdown, "Around it: [Enter]")
	Equal(t, page.IsForVisitor(), true)
}

func TestAFormThatRepeatsIsGivenInBrief(t *testing.T) {
	row := func(name, role string) string {
		return `<tr><td>` + name + `<td><form method=post><input name=role value=` + role + `><input name=note><button>Set</button></form>`
	}
	page := read("<table>" + row("Ann", "admin") + row("Bob", "guest") + row("Cy", "admin"))
	views, _ := json.Marshal(page.Views(func(number int) bool { return number == 2 }))
	const fields = `"fields":[{"name":"role","type":"text","value":"admin"},{"name":"note","type":"text"}]`
	Equal(t, string(views), `[{"name":"Set (at Ann)","buttons":["Set"],`+fields+`},`+
		`{"name":"Set (at Bob)","buttons":["Set"],"fields":[{"name":"role","value":"guest"}],"like":0},`+
		`{"name":"Set (at Cy)","buttons":["Set"],`+fields+`}]`)
}

func TestWhichHiddenValuesAreTokens(t *testing.T) {
	page := read(`<meta name=csrf-token content=of-the-meta><form action="?sig_token=of-the-action-0123456">
		<input type=password name=p value=word>
		<input type=hidden name=sectok value=short><input type=hidden name=guard value=a-long-random-value>
		<input type=hidden name=id value=wiki:a_long_page_name><input type=hidden name=to value=/a/long/way/back>
		<input type=hidden name=n value=7>
		<button formaction="?_wpnonce=of-the-button"></button></form><input type=hidden name=user_hash value=of-no-form-at-all>
		<a href="?csrf=of-the-link&page_token=next"></a>`)
	Equal(t, page.Tokens, []string{
		"a-long-random-value", "of-no-form-at-all", "of-the-action-0123456", "of-the-button", "of-the-link", "of-the-meta", "short", "word",
	})
}

func TestWhichPagesAskToSignIn(t *testing.T) {
	const door = `<form><input name=u><input type=password name=p><button>Enter</button></form>`
	for markup, want := range map[string]bool{
		door:                                   true,
		door + `<a href="/?do=logout">Out</a>`: false,
		door + strings.Repeat("Article ", 300): false,
		strings.Replace(door, "Enter", "Delete my account", 1):  false,
		strings.Replace(door, "name=p", "name=p value=kept", 1): false,
	} {
		Equal(t, read(markup).AsksToSignIn(), want)
	}
}

func TestAShellIsToldFromAShortPage(t *testing.T) {
	const shell = `<div id=app></div><noscript>You need to enable JavaScript to run this application.</noscript><script src=a></script>`
	Equal(t, read(shell).IsShell(), true)
	Equal(t, read(`<h1>Saved</h1>`).IsShell(), false)
}

func TestAFormThatTheLimitCutsIsLeftOut(t *testing.T) {
	page := read(`<form name=whole></form><form name=cut><input name=a>` + strings.Repeat(" ", htmlpage.MaxBytes) + `<input name=b>`)
	Equal(t, page.Cut, true)
	Equal(t, len(page.Forms), 1)
}

func FuzzRead(f *testing.F) {
	f.Add(`<nav><a href=a>b<svg><title/></svg></nav><table><form><td><select name=s><option>1</select><button>x`)
	f.Fuzz(func(t *testing.T, markup string) {
		if page := read("<p>" + markup); page != nil {
			_, _, _ = page.Markdown(false) // it may pass a limit
			Equal(t, len(page.Views(func(int) bool { return false })), len(page.Forms))
		}
	})
}

// BenchmarkCostlyPages reads each page at a tenth of the limit and at the limit, so the two rates should be alike.
func BenchmarkCostlyPages(b *testing.B) {
	for name, shape := range map[string][2]string{
		"forms": {"<table>", `<tr><td>Row %d<td><form method=post action=/r/%[1]d>
			<input type=hidden name=csrf value=token-number-%[1]d><input name=a><button>Go</button></form>`},
		"options": {"<form><select name=s>", "<option value=%d>The option %[1]d"},
		"buttons": {"<form>", "<button name=b value=%d>Delete</button>"},
		"boxes":   {"<form>", "<input type=checkbox name=c value=%d>"},
		"links":   {"<nav>", "<a href=/%d>Link</a>"},
		"nesting": {"", "<div><ul><li><b>%d"},
	} {
		for _, size := range []int{htmlpage.MaxBytes / 10, htmlpage.MaxBytes - 1000} {
			b.Run(fmt.Sprint(name, "/", size>>10, "KiB"), func(b *testing.B) {
				markup := []byte(shape[0])
				for i := 0; len(markup) < size; i++ {
					markup = fmt.Appendf(markup, shape[1], i)
				}
				b.SetBytes(int64(len(markup)))
				PeakMemory(b, func() {
					page := read(string(markup))
					_, _, _ = page.Markdown(false)
					page.Views(func(int) bool { return false })
				})
			})
		}
	}
}
