package aura

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

const (
	maxCapabilities = 10_000
	// maxExpandedBytes bounds all of a manifest's schemas together, each of which
	// may be within its own limits and still a thousand times its written size.
	// A manifest with x-capabilities may have twice as much.
	maxExpandedBytes = 32 << 20
	// maxValues bounds the memory that a manifest past MaxManifestBytes takes to parse.
	// Real ones have a value for every 20 bytes or so.
	maxValues = 5_000_000
	// maxNames bounds a manifest's parameters and template variables, each of which takes far more memory than its text.
	maxNames = 500_000

	supported = "supported are 1.x, and 2.0 with profile " + profileV2
)

// routeVariable is how Express, Rails and Flask write a variable.
var routeVariable = regexp.MustCompile(`/[:<]([A-Za-z_]\w*)>?`)

// Parse reads a manifest tolerantly: a capability that cannot work goes to
// [Manifest.LeftOut] and takes no other down. load may be nil if the manifest
// links to no other files.
func Parse(data []byte, load Loader) (*Manifest, error) {
	r := newReader(load)
	if err := r.read(data); err != nil {
		return nil, err
	}
	return r.manifest, nil
}

// reader builds a manifest, and notes each flaw that it meets for [Validate].
type reader struct {
	load     Loader
	strict   bool // also do the checks that are too slow for serving
	manifest *Manifest
	findings []Finding
	expanded int // the bytes of the schemas so far, with their references expanded
	names    int // the parameters and template variables so far

	expressions expressions

	root  *jsondoc.Object
	files map[string][]byte // the manifest under "", and the files it links to by href
	// check is the wire version's strict rules, which only Validate runs.
	check func()
	shape *schema.Validator // replaces the wire version's schema, if set
}

func newReader(load Loader) *reader {
	if load == nil {
		load = func(string) ([]byte, error) { return nil, errors.New("linked files cannot be read from here") }
	}
	return &reader{load: load, manifest: &Manifest{ids: map[string]bool{}}, files: map[string][]byte{}, expressions: expressions{}}
}

// refusal is a fault that leaves nothing of a manifest to serve.
type refusal struct{ Finding }

func (r *refusal) Error() string { return r.Message }

func refuse(pointer, fix, format string, args ...any) error {
	return &refusal{Finding{Pointer: pointer, Message: fmt.Sprintf(format, args...), Fix: fix}}
}

func (r *reader) read(data []byte) error {
	r.files[""] = data
	if err := checkSize(data, bytes.Contains(data, []byte(`"`+extendedGroup+`"`))); err != nil {
		return err
	}
	switch start := bytes.TrimSpace(jsondoc.TrimBOM(data)); {
	case len(start) == 0:
		return fmt.Errorf("%w: it is empty", ErrNotManifest)
	case start[0] == '<':
		return fmt.Errorf("%w: it is an HTML page", ErrNotManifest)
	case start[0] != '{':
		return fmt.Errorf("%w: it is not a JSON object in UTF-8", ErrNotManifest)
	}
	document, err := jsondoc.Parse(data)
	if err != nil {
		return fmt.Errorf("broken JSON: %w", err)
	}
	r.root = jsondoc.AsObject(document)
	if err := checkSize(data, r.root.Has(extendedGroup)); err != nil { // the first check could only guess
		return err
	}
	if !strings.EqualFold(r.root.Text("protocol"), "AURA") && r.root.Object("capabilities") == nil {
		return fmt.Errorf(`%w: it has neither "protocol": "AURA" nor capabilities`, ErrNotManifest)
	}

	number, _ := r.root.Get("version").(json.Number)
	version := text.Line(cmp.Or(r.root.Text("version"), string(number), "1.0"), 40)
	r.manifest.Version = version
	switch major, _, _ := strings.Cut(version, "."); {
	case major == "1":
		return r.readV1()
	case version == "2.0":
		return r.readV2()
	}
	return refuse("/version", "Publish a supported version.", "AURA version %q is not supported; %s", version, supported)
}

func checkSize(data []byte, extended bool) error {
	const fix = "Publish fewer or smaller capabilities."
	limit := MaxManifestBytes
	if extended {
		limit = MaxExtendedBytes
	}
	switch {
	case len(data) > limit:
		return refuse("", fix, "the manifest is larger than the limit of %d MiB", limit>>20)
	case len(data) > MaxManifestBytes && jsondoc.MaxValues(data) > maxValues:
		return refuse("", fix, "the manifest has more than the limit of %d JSON values", maxValues)
	}
	return nil
}

func checkCount(pointer string, n int) error {
	if n > maxCapabilities {
		return refuse(pointer, "Publish fewer capabilities.",
			"the manifest has %d capabilities, more than the limit of %d", n, maxCapabilities)
	}
	return nil
}

// draft is one capability while it is being read.
type draft struct {
	Capability
	reader   *reader
	file, at string          // where it is written
	flat     *jsondoc.Object // its parameters, flattened; nil if they are broken
	whole    bool            // one argument is the whole body
	broken   string          // the first reason why it cannot work
}

func (d *draft) note(f Finding) {
	f.File = d.file
	f.Pointer = d.at + f.Pointer
	if d.reader.strict {
		d.reader.findings = append(d.reader.findings, f)
	}
}

// fail notes an error that leaves the capability out.
func (d *draft) fail(pointer, fix, format string, args ...any) {
	d.flaw(pointer, fix, format, args...)
	d.broken = cmp.Or(d.broken, fmt.Sprintf(format, args...))
}

// flaw notes an error that serving can work round.
func (d *draft) flaw(pointer, fix, format string, args ...any) {
	d.note(Finding{Pointer: pointer, Message: fmt.Sprintf(format, args...), Fix: fix, kind: format})
}

func (d *draft) warn(pointer, fix, format string, args ...any) {
	d.note(Finding{Pointer: pointer, Message: fmt.Sprintf(format, args...), Fix: fix, kind: format, warning: true})
}

func (d *draft) finish() {
	m := d.reader.manifest
	m.ids[d.ID] = true
	if d.broken != "" {
		m.LeftOut = append(m.LeftOut, LeftOut{d.ID, d.broken})
		return
	}
	capability := d.Capability // a copy, so that the parsed document can be freed
	m.Capabilities = append(m.Capabilities, &capability)
}

// countNames counts n more parameters or variables. Past the limit it leaves the capability out, and reports false.
func (d *draft) countNames(pointer string, n int) bool {
	d.reader.names += n
	if d.reader.names > maxNames {
		d.fail(pointer, "Publish fewer capabilities.", "the manifest passes the limit of %d parameters and variables in all", maxNames)
	}
	return d.reader.names <= maxNames
}

func (d *draft) readMethod(pointer, method string) {
	d.Method = strings.ToUpper(method)
	switch d.Method {
	case "GET", "POST", "PUT", "PATCH", "DELETE":
	default:
		d.fail(pointer, "Use GET, POST, PUT or DELETE, or PATCH under x-capabilities.", "the method %q is not supported", method)
	}
}

func (d *draft) readTemplate(pointer, source string) {
	var err error
	d.Template = source
	if !d.countNames(pointer, variableCount(source)) {
		return
	}
	if d.template, err = parseTemplate(source, d.reader.expressions); err != nil {
		d.fail(pointer, "Write an RFC 6570 template, such as /posts/{id}{?page}.", "the template %q does not parse: %v", source, err)
	}
	if d.reader.strict {
		d.checkSpelling(pointer, source)
	}
}

// checkSpelling looks for a template that parses, and does not mean what its author did.
func (d *draft) checkSpelling(pointer, source string) {
	if route := routeVariable.FindStringSubmatch(source); route != nil {
		d.warn(pointer, "Write it as {"+route[1]+"}.",
			"%q is sent as it is written, since a template's variables are in braces", route[0][1:])
	} else if source != strings.TrimSpace(source) {
		d.warn(pointer, "Remove it.", "the template has a space at one end, which is sent as %%20")
	}
}

func (d *draft) readParameters(pointer string, value any) {
	const fix = "Make it a valid JSON Schema for an object."
	root := jsondoc.AsObject(value)
	switch {
	case value == nil || value == true:
		root = new(jsondoc.Object)
	case root == nil:
		d.fail(pointer, fix, "the schema is a JSON %s, not an object", jsondoc.TypeOf(value))
		return
	}
	limit := maxExpandedBytes
	if d.reader.root.Has(extendedGroup) {
		limit *= 2
	}
	if d.reader.expanded > limit {
		d.fail(pointer, "Use fewer references.",
			"the manifest's schemas together pass the limit of %d MiB, with their references expanded", limit>>20)
		return
	}
	err := schema.Normalize(root)
	if err == nil {
		var size int
		d.flat, size, err = schema.Flatten(root)
		d.reader.expanded += size
	}
	if err != nil {
		d.fail(pointer+err.Pointer, fix, "the schema cannot be used: %s %s", text.Line(cmp.Or(err.Pointer, "it"), 100), err.Cause)
		return
	}
	d.Parameters = jsondoc.Marshal(root)
	if d.reader.strict {
		if _, err := schema.Compile(d.Parameters); err != nil {
			d.flaw(pointer, fix, "the schema does not compile: %v", err)
		}
	}
}
