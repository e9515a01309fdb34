package htmlform_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/internal/htmlform"
	"github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestAControlBelongsToTheFormThatABrowserGivesIt(t *testing.T) {
	page, _ := url.Parse("https://site.example/page")
	for markup, want := range map[string][]string{
		`<table><form action=a><tr><td><INPUT name=x></td></tr></form></table><input name=y>`:   {"/a x="},
		`<div><form action=a></div><input/name=x value=1></form><input name=y>`:                 {"/a x=1"},
		`<form action=a><input name=x><form action=b><input name=y></form><input name=z>`:       {"/a x=&y="},
		`<input name=x form=f><form action=a><input name=y form=f></form><form id=f></form>`:    {"/a ", "/page x=&y="},
		`<form action=a><template><input name=x></template><textarea name=t><input></textarea>`: {"/a t=%3Cinput%3E"},
		`<script>"<form>"</script><!-- <form> --><base href=/in/><form action=a><input name=x>`: {"/in/a x="},
	} {
		var got []string
		for _, f := range htmlform.Parse(page, "text/html", []byte(markup)) {
			body := f.Post().Body
			got = append(got, f.Target().Path+" "+string(body))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s gives %q, want %q", markup, got, want)
		}
	}
}

func TestAFormIsFoundHoweverThePageIsNested(t *testing.T) {
	page, _ := url.Parse("https://site.example/page")
	var reopened strings.Builder
	for i := range 400 {
		fmt.Fprintf(&reopened, "<b id=%d>", i)
	}
	for _, before := range []string{
		strings.Repeat("<div>", 5000), strings.Repeat("<p><label>", 5000), "<p>" + reopened.String() + strings.Repeat("<p>x", 40_000),
	} {
		forms := htmlform.Parse(page, "text/html", []byte(before+"<form><input name=x></form>"))
		if len(forms) != 1 || len(forms[0].Fields) != 1 {
			t.Errorf("after %.20s there are %d forms", before, len(forms))
		}
	}
}

func TestAFieldHasItsLabel(t *testing.T) {
	page, _ := url.Parse("https://site.example/page")
	for markup, want := range map[string]string{
		"<input id=a name=x><label for=a>Staff\n <b>number</b>: *</label>":        "Staff number",
		"<label>Realm <select name=x><option>North</select></label>":              "Realm",
		"<label>A &lt; B<script>c()</script><input name=x></label>":               "A < B",
		"<label for=other>No</label><input name=x aria-label=Yes placeholder=Hm>": "Yes",
		"<label>No</label><input name=x>":                                         "",
	} {
		if got := htmlform.Parse(page, "text/html", []byte("<form>"+markup))[0].Fields[0].Label; got != want {
			t.Errorf("%s gives %q, want %q", markup, got, want)
		}
	}
}

func TestAFormPostsWhatABrowserWould(t *testing.T) {
	page, _ := url.Parse("https://site.example/page")
	for markup, want := range map[string]string{
		"<form><svg><style/><title/></svg><input name=x>":                                                "/page x=",
		"<form><fieldset disabled><fieldset></fieldset><input name=x></fieldset><input name=y>":          "/page y=",
		"<form><select name=s><option disabled>Pick<option>one<option>two</select>":                      "/page s=one",
		"<form><select name=s><option disabled selected>Pick<option>one</select>":                        "/page ",
		"<form><select name=s multiple><option selected>1<option>2<option selected>3</select>":           "/page s=1&s=3",
		"<form><select name=s multiple><option>1</select>":                                               "/page ",
		"<form><input type=radio name=r value checked><input type=checkbox name=c checked>":              "/page r=&c=on",
		"<form><textarea name=t>1\n2</textarea>":                                                         "/page t=1%0D%0A2",
		"<form accept-charset='x koi8-r'><input name=q value=я><input type=hidden name=_CHARSET_>":       "/page q=%D1&_CHARSET_=koi8-r",
		"<base target=_top><form action=go><base href=/first/><base href=/second/><input name=x></form>": "/first/go x=",
	} {
		f := htmlform.Parse(page, "text/html", []byte(markup))[0]
		body := f.Post().Body
		if got := f.Target().Path + " " + string(body); got != want {
			t.Errorf("%s gives %q, want %q", markup, got, want)
		}
	}
}

// BenchmarkCostlyPages reads pages of 2 MiB that make much of little.
func BenchmarkCostlyPages(b *testing.B) {
	fill := func(unit string) string { return strings.Repeat(unit, 2<<20/len(unit)) }
	for name, page := range map[string]string{
		"fields":                "<form>" + fill("<input name=a>"),
		"forms":                 fill("<form></form>"),
		"forms and a long base": `<base href="/` + strings.Repeat("x", 100_000) + `/">` + fill("<form action=a></form>"),
		"the longest base":      `<base href="/` + strings.Repeat("x", 1990) + `/">` + fill("<form action=a></form>"),
		"one label":             "<form><label>" + fill("word <input name=a>"),
		"unclosed formatting":   "<form>" + fill("<b a=1><p><input>"),
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				htmlform.Parse(&url.URL{Scheme: "https", Host: "site.test"}, "text/html", []byte(page))
			}
		})
	}
}

func TestNoAddressIsMadeOfABaseThatIsTooLong(t *testing.T) {
	page := `<base href="/` + strings.Repeat("x", 2001) + `/"><form action=a></form>`
	testkit.Equal(t, htmlform.Parse(&url.URL{Scheme: "https", Host: "site.test"}, "text/html", []byte(page))[0].Action.String(), "")
}
