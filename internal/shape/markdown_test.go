package shape_test

import (
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/shape"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func Markdown(t T, page string) string {
	t.Helper()
	got, _ := apply(t, Quote(page), shape.View{Markdown: true})
	return jsondoc.Raw(got).Text()
}

func TestMarkdown(t *testing.T) {
	for _, c := range [][2]string{
		{`<title>Shop</title><style>p{}</style><script>a<b</script><svg><svg/><text>x</text></svg><h2>A &amp; B</h2><!-- c --><p>One
			two<br>three<p></p><p>four`, "Shop\n\n## A & B\n\nOne two\nthree\n\nfour"},
		{`<p>a <b> bold </b>, <em>soft</em>ly <code>x&lt;y</code>`, "a **bold** , *soft*ly `x<y`"},
		{`<a href=" /a b(1) ">link [1]</a> <a href="/none"></a><a href="JavaScript:go()">plain</a>`, `[link \[1\]](/a%20b%281%29) plain`},
		{`<a href=/p><h3>Title</h3><p>Text</p></a>`, "### [Title](/p)\n\n[Text](/p)"},
		{`<img src=a.png alt="A cat"><img src=line.png> <img src="data:," alt=Dot> <a href=/><img src=l alt=Home></a>`,
			"![A cat](a.png) Dot [Home](/)"},
		{`<ul><li>a<ol start=9><li>b<li>c<br>d</ol><li>e</ul>f`, "- a\n  9. b\n  10. c\n      d\n- e\n\nf"},
		{`<blockquote>a<br>b</blockquote>c`, "> a\n> b\n\nc"},
		{"<p>a<pre><code>\n if a &lt; b {\n```\n}</code></pre>b", "a\n\n````\n if a < b {\n```\n}\n````\n\nb"},
		{`<p>a<table> <tr> <th>Id <th>Sum <th><tr><td><a href=/7>7<td><p>a|b<p>c<td>d<tr><td colspan=2>all<td>9</table>z`,
			"a\n\n| Id | Sum | |\n|-|-|-|\n| [7](/7) | a\\|b c | d |\n| all | | 9 |\n\nz"},
		{`a<table><tr><td><table><tr><td><tr><td>b<tr><td> <tr><td>c</table></table>d`, "a\n\n| b |\n|-|\n| c |\n\nd"},
		{`<select><option>Open<option value=2 selected>Closed</select>`, "Open (selected) Closed"},
		{`<label>Name</label><input value=Ann><input type=hidden value=guard><input type=PASSWORD value=pw>`, "Name Ann"},
		{`<p># 1 &lt; 2 &lt;script&gt; [a](b) [hidden]`, `\# 1 < 2 \<script> [a\](b) [hidden]`},
	} {
		Equal(t, Markdown(t, c[0]), c[1])
	}
}

func TestOnlyHTMLBecomesMarkdown(t *testing.T) {
	got, note := apply(t, Quote("a  <  b"), shape.View{Markdown: true})
	Equal(t, got, Quote("a  <  b"))
	Contains(t, note, "not HTML")
	got, _ = apply(t, `{"body":"Hi <b>you</b>"}`, shape.View{Pointer: "/body", Markdown: true})
	Equal(t, got, `{"body":"Hi **you**"}`)
}

func TestNestingAddsNoLength(t *testing.T) {
	for _, tag := range []string{"<div>", "<blockquote>", "<ul><li>", "<b><em>"} {
		if got := Markdown(t, strings.Repeat(tag, 100_000)+"deep"); !strings.Contains(got, "deep") || len(got) > 30 {
			t.Errorf("%s gives %.100s", tag, got)
		}
	}
}

func TestAPagePastALimitIsRefused(t *testing.T) {
	for page, want := range map[string]string{
		"<a href=" + strings.Repeat("x", 10_000) + ">" + strings.Repeat("<p>a", 1000): "2 times",
		"<p" + strings.Repeat(" ", 5<<20) + ">":                                       "4 MiB",
	} {
		_, _, err := shape.View{Markdown: true}.Apply(jsondoc.Quote([]byte(page)))
		Contains(t, err, want)
	}
}

func TestAnEmptyElementInADrawingLosesNoneOfThePage(t *testing.T) {
	data, _, err := shape.View{Markdown: true}.Apply(jsondoc.Quote([]byte("<svg><style/><title/></svg><p>after")))
	Must(t, err)
	Equal(t, data.Text(), "after")
}
