package htmlform

import (
	"bytes"
	"cmp"
	"fmt"
	"io"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// A control belongs to the form that was open where it is written, even if the tree puts it outside that form.
// Old pages rely on that, as in <table><form><tr><td><input>. The parser tracks the open form, and does not tell.
// So each form and control is given this attribute, with the form's number, before the page is parsed.
const ownerMark = "aura-mcp-form"

// markOwners returns the page with ownerMark on each form, and on the controls that are written while it is open.
func markOwners(page io.Reader) io.Reader {
	var marked bytes.Buffer
	forms, open := 0, false
	for tags := html.NewTokenizer(page); ; {
		kind := tags.Next()
		if kind == html.ErrorToken {
			return &marked
		}
		raw := tags.Raw()
		name, _ := tags.TagName()
		tag := atom.Lookup(name)
		switch {
		case kind == html.EndTagToken:
			open = open && tag != atom.Form
		case tag == atom.Noscript:
			tags.NextIsNotRawText()
		case tag == atom.Form && !open:
			forms++
			open = true
			fallthrough
		case open && (tag == atom.Input || tag == atom.Button || tag == atom.Select || tag == atom.Textarea):
			fmt.Fprintf(&marked, `<%s %s="%d"`, name, ownerMark, forms)
			raw = raw[len("<")+len(name):]
		}
		marked.Write(raw)
	}
}

// owners finds the form that a control belongs to.
type owners struct {
	byID, byMark map[string]*Form
	byNode       map[*html.Node]*Form
}

func newOwners() owners {
	return owners{map[string]*Form{}, map[string]*Form{}, map[*html.Node]*Form{}}
}

func (o owners) add(n *html.Node, f *Form) {
	id := attribute(n, "id")
	o.byID[id] = cmp.Or(o.byID[id], f)
	o.byMark[attribute(n, ownerMark)] = f
	o.byNode[n] = f
}

// of returns nil for a control that is in no form.
func (o owners) of(control *html.Node) *Form {
	if id := attribute(control, "form"); id != "" {
		return o.byID[id]
	}
	if mark := attribute(control, ownerMark); mark != "" {
		return o.byMark[mark]
	}
	for ancestor := range control.Ancestors() {
		if f := o.byNode[ancestor]; f != nil {
			return f
		}
	}
	return nil
}
