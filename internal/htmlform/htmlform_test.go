package htmlform_test

import (
	"net/url"
	"slices"
	"testing"

	"github.com/aura-mcp/aura-mcp/internal/htmlform"
)

func TestAControlBelongsToTheFormThatABrowserGivesIt(t *testing.T) {
	page, _ := url.Parse("https://site.example/page")
	for markup, want := range map[string][]string{
		`<table><form action=a><tr><td><INPUT name=x></td></tr></form></table><input name=y>`:   {"/a x="},
		`<div><form action=a></div><input/name=x value=1></form><input name=y>`:                 {"/a x=1"},
		`<form action=a><div><input name=x></form><input name=y></div><input name=z>`:           {"/a x=&y="},
		`<form action=a><input name=x><form action=b><input name=y></form><input name=z>`:       {"/a x=&y="},
		`<form action=a><input name=x aura-mcp-form=2></form><form action=b></form>`:            {"/a x=", "/b "},
		`<input name=x form=f><form action=a><input name=y form=f></form><form id=f></form>`:    {"/a ", "/page x=&y="},
		`<form action=a><template><input name=x></template><textarea name=t><input></textarea>`: {"/a t=%3Cinput%3E"},
		`<script>"<form>"</script><!-- <form> --><base href=/in/><form action=a><input name=x>`: {"/in/a x="},
	} {
		var got []string
		for _, f := range htmlform.Parse(page, "text/html", []byte(markup)) {
			body, _ := f.Body()
			got = append(got, f.Target().Path+" "+string(body))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s gives %q, want %q", markup, got, want)
		}
	}
}
