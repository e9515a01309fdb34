package aura

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/go-openapi/jsonpointer"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// profileV2 is the one profile of version 2.0 that is read. Upstream's alphas
// differ from one another in ways that cannot be guessed at.
const profileV2 = "2.0.0-alpha.3"

const parallelLoads = 8

// envelopeV2 is what an action file repeats from its index.
var envelopeV2 = []string{"profile", "revision", "publisher", "source", "target"}

// entryV2 is one item of "actions": a whole action, or a link to one.
type entryV2 struct {
	id, href string
	action   *jsondoc.Object
	data     []byte
	err      error
}

func (r *reader) readV2() error {
	fix := fmt.Sprintf("Publish it with profile %s.", profileV2)
	switch profile := r.root.Text("profile"); profile {
	case profileV2:
	case "":
		return refuse("/profile", fix, "AURA 2.0 with no profile is not supported; %s", supported)
	default:
		return refuse("/profile", fix, "the AURA 2.0 profile %q is not supported; %s", text.Line(profile, 40), supported)
	}
	m := r.manifest
	actions := r.root.Array("actions")
	m.Version = profileV2
	m.Name = r.root.Object("publisher").Text("name")
	m.Direct = true
	m.revision = r.root.Text("revision")
	switch {
	case actions == nil:
		return refuse("/actions", "Add a list of actions.", `the manifest has no "actions" list`)
	case m.revision == "":
		return refuse("/revision", "Add the SHA-256 of the authored document.", "the manifest has no revision")
	}
	if err := checkCount("/actions", len(actions)); err != nil {
		return err
	}

	entries := r.loadActions(actions)
	for i, entry := range entries {
		d := draft{reader: r, at: "/actions/" + strconv.Itoa(i)}
		d.ID = entry.id
		d.Pointer = d.at
		switch {
		case entry.id == "":
			d.fail("", "Give it an id.", "an action has no id")
		case m.ids[entry.id]:
			d.fail("/id", "Give each action its own id.", "another action has the id %q", entry.id)
		case entry.err != nil:
			d.fail("/href", "Publish the action's file beside the index.", "its file %s cannot be read: %v", entry.href, entry.err)
		default:
			if entry.href != "" {
				if err := r.checkEnvelope(d.at, entry); err != nil {
					return err
				}
				d.file = entry.href
				d.at = ""
				r.files[entry.href] = entry.data
			}
			d.readActionV2(entry.action)
		}
		d.finish()
	}
	r.check = func() { r.checkV2(entries) }
	return nil
}

func (r *reader) loadActions(actions []any) []entryV2 {
	entries := make([]entryV2, len(actions))
	tasks.Each(slog.Default(), len(actions), parallelLoads, func(i int) {
		entry := &entries[i]
		item := jsondoc.AsObject(actions[i])
		*entry = entryV2{id: item.Text("id"), href: item.Text("href"), action: item}
		if entry.href == "" {
			return
		}
		var document any
		entry.data, entry.err = r.load(entry.href)
		if entry.err == nil {
			document, entry.err = jsondoc.Parse(entry.data)
		}
		entry.action = jsondoc.AsObject(document)
	})
	return entries
}

// checkEnvelope refuses an action file that belongs to another publication.
func (r *reader) checkEnvelope(at string, entry entryV2) error {
	const fix = "Publish the index and all its action files together."
	for _, field := range envelopeV2 {
		if string(canonical(entry.action.Get(field))) != string(canonical(r.root.Get(field))) {
			return refuse(at+"/href", fix, "%s has another %s than the index; a publish may be half done",
				text.Line(entry.href, 200), field)
		}
	}
	if id := entry.action.Text("id"); id != entry.id {
		return refuse(at+"/href", fix, "%s holds the action %q, and the index says %q", text.Line(entry.href, 200), id, entry.id)
	}
	return nil
}

func (d *draft) readActionV2(action *jsondoc.Object) {
	entrypoint := action.Object("entrypoint")
	auth := action.Object("auth")
	d.readMethod("/entrypoint/method", entrypoint.Text("method"))
	d.readTemplate("/entrypoint/url", entrypoint.Text("url"))
	if !isAbsolute(d.Template) {
		d.fail("/entrypoint/url", "Write the whole URL, from https:// on.", "the URL %q is not absolute", d.Template)
	}
	if encoding := entrypoint.Text("encoding"); encoding != "" && encoding != "json" && encoding != "none" {
		d.fail("/entrypoint/encoding", `Use "json" or "none".`, "the encoding %q is not supported", encoding)
	}
	d.Description = describeV2(action, d.Method, d.Template)
	d.HighRisk = action.Text("risk") == "high"
	d.readAdviceV2(action)

	credential := ""
	switch kind := auth.Text("kind"); kind {
	case "", "none":
	case "bearer", "api-key":
		credential = auth.Text("input")
		if pointer, err := jsonpointer.New(credential); err == nil {
			schema.DropProperty(action.Object("input"), pointer.DecodedTokens())
		}
	default:
		d.fail("/auth/kind", "Use none, bearer or api-key.", "the kind of auth %q is not supported", kind)
	}
	d.readParameters("/input", action.Get("input"))
	if d.template == nil || d.flat == nil {
		return
	}
	for i, value := range action.Array("bindings") {
		d.readBindingV2("/bindings/"+strconv.Itoa(i), jsondoc.AsObject(value), credential)
	}
	if kind := auth.Text("kind"); (kind == "bearer" || kind == "api-key") && d.credential == nil {
		d.fail("/auth/input", "Bind that input to a header or the query.",
			"no header or query binding carries the credential %q", credential)
	}
	d.body.always = entrypoint.Text("encoding") == "json" && d.expectsBody()
	d.checkCoverage("/entrypoint/url", "/input")
}

func (d *draft) readBindingV2(at string, spec *jsondoc.Object, credential string) {
	b := binding{name: spec.Text("name"), prefix: spec.Text("prefix")}
	if spec.Get("explode") == false && spec.Text("in") == "query" {
		b.style = style{name: styleForm}
	}
	switch in := spec.Text("in"); in {
	case "path":
		if !d.template.has(b.name) {
			d.fail(at, "Add the placeholder to the URL.", "the URL has no placeholder {%s}", b.name)
		}
	case "query":
		b.place = inQuery
	case "header":
		b.place = inHeader
	case "body":
		b.place = asBody
		if d.Method == http.MethodGet {
			d.fail(at, "Send it in the query, or use POST.", "a value is placed in the body, and a GET has none")
		} else if spec.Text("target") != "" {
			d.fail(at+"/target", `Use "target": "".`, "a body binding must send the whole body")
		}
	default:
		d.fail(at+"/in", "Use path, query, header or body.", "the location %q is not supported", in)
	}
	if style := spec.Text("style"); style != "" && style != "simple" && style != "form" {
		d.fail(at+"/style", `Use "simple" or "form".`, "the style %q is not supported", style)
	}
	switch source := spec.Text("input"); {
	case b.name == "" && b.place != asBody:
		d.fail(at, "Add its name on the wire.", "a binding has no name")
	case source != credential || credential == "":
		d.bind(at+"/input", source, b)
	case b.place == inQuery:
		d.credential = &tokenPlace{query: b.name, prefix: b.prefix}
	case b.place == inHeader && settableHeader(b.name):
		d.credential = &tokenPlace{header: b.name, prefix: b.prefix}
	}
}

func (d *draft) readAdviceV2(action *jsondoc.Object) {
	d.Requires = action.Texts("requires")
	for _, value := range action.Array("errors") {
		failure := jsondoc.AsObject(value)
		number, _ := failure.Get("status").(json.Number)
		if status, err := strconv.Atoi(string(number)); err == nil {
			if d.Failures == nil {
				d.Failures = map[int]Advice{}
			}
			d.Failures[status] = Advice{failure.Text("reason"), failure.Text("resolve")}
		}
	}
	var refreshTokens []string // of no use as the token of the next call
	for _, value := range action.Array("outputs") {
		switch output := jsondoc.AsObject(value); {
		case output.Text("visibility") != "credential":
		case slices.Contains(text.Words(output.Text("name")), "refresh"):
			refreshTokens = append(refreshTokens, output.Text("pointer"))
		default:
			d.Credentials = append(d.Credentials, output.Text("pointer"))
		}
	}
	d.Credentials = append(d.Credentials, refreshTokens...)
}

// describeV2 stands in for the description that a 2.0 action does not have.
func describeV2(action *jsondoc.Object, method, url string) string {
	var parts []string
	for _, part := range []string{action.Text("title"), action.Object("origin").Text("summary")} {
		part = strings.TrimRight(part, ". ")
		if part != "" && !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
	}
	_, path := splitOrigin(url)
	return strings.Join(append(parts, fmt.Sprintf("%s: %s %s", cmp.Or(action.Text("key"), action.Text("id")), method, path)), ". ")
}

// canonical writes a tree compact and key-sorted, as RFC 8785 does.
func canonical(v any) []byte {
	value := jsontext.Value(jsondoc.Marshal(v))
	_ = value.Canonicalize() // fails only on JSON that Marshal does not write
	return value
}
