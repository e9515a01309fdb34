package har

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
)

const group = "x-capabilities"

// Convert returns the manifest of what has been learnt. It is an error, which says why, if that is nothing.
func (v *Visit) Convert(opts conversion.Options) (*conversion.Result, error) {
	result := &conversion.Result{Format: "a recorded visit"}
	var dropped []string
	for _, reason := range slices.Sorted(maps.Keys(v.dropped)) {
		dropped = append(dropped, fmt.Sprint(v.dropped[reason], " ", reason))
		result.Notes = append(result.Notes, "requests dropped: "+dropped[len(dropped)-1])
	}
	if len(v.capabilities) == 0 {
		return nil, nothingLearnt(dropped)
	}
	var entries jsondoc.Object
	for _, c := range v.capabilities {
		if opts.Keep != nil && !opts.Keep(c.id, nil) {
			continue
		}
		entry, lost := c.entry(&v.replies)
		entries.Set(c.id, entry)
		for _, name := range lost {
			result.Notes = append(result.Notes, fmt.Sprintf("%s: %s stands in two places, and is sent only in the first", c.id, name))
		}
	}
	if entries.Len() == 0 {
		return nil, conversion.ErrNoneKept
	}
	manifest := jsondoc.NewObject("$schema", conversion.ManifestSchema, "protocol", "AURA", "version", "1.0",
		"site", jsondoc.NewObject("name", "Learnt from a visit", "url", "/"))
	v.credentials.write(manifest, result)
	manifest.Set("resources", new(jsondoc.Object))
	manifest.Set("capabilities", new(jsondoc.Object))
	manifest.Set(group, &entries)
	result.Capabilities = entries.Len()
	result.Manifest = jsondoc.Marshal(manifest)
	result.Notes = append(result.Notes, "a path or a member's name can still be yours, so read the manifest before you publish it")
	return result, nil
}

func nothingLearnt(dropped []string) error {
	if dropped == nil {
		return errors.New("nothing was learnt, as the visit made no request")
	}
	return fmt.Errorf("nothing was learnt, as no script called the site and no plain form was posted. Requests dropped: %s. "+
		"For a site of pages and forms, use `aura-mcp add URL --browse`", strings.Join(dropped, "; "))
}

func (c *credentials) write(manifest *jsondoc.Object, result *conversion.Result) {
	if c.csrf != (aura.CSRF{}) {
		manifest.Set("x-csrf", given("cookie", c.csrf.Cookie, "header", c.csrf.Header, "reply_header", c.csrf.ReplyHeader))
	}
	if c.sendToken != (aura.SendToken{}) {
		manifest.Set("policy", jsondoc.NewObject("authHint", "bearer"))
		manifest.Set("x-send-token", given("header", c.sendToken.Header, "prefix", c.sendToken.Prefix))
		result.SignIn = conversion.SignIn{Token: true, SendToken: c.sendToken}
	}
	if !c.seen {
		result.Notes = append(result.Notes, "the visit shows no cookie and no Authorization, which Chrome leaves out of a recording; "+
			"if the site needs a sign-in, give add --login or --token, or use `aura-mcp login SITE --browser`")
	}
}

// given makes an object of the names and values that are not empty.
func given(pairs ...string) *jsondoc.Object {
	object := new(jsondoc.Object)
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			object.Set(pair[0], pair[1])
		}
	}
	return object
}

// Merge adds to an earlier manifest what a later one has learnt. All that the earlier one says stays as it is.
func Merge(earlier, later []byte) ([]byte, error) {
	tree, err := jsondoc.Parse(earlier)
	merged := jsondoc.AsObject(tree)
	if err != nil || merged == nil {
		return nil, errors.Join(errors.New("it is not a JSON object"), err)
	}
	known := map[string]bool{}
	for _, name := range []string{"capabilities", group} {
		for id, entry := range merged.Object(name).All() {
			known[id] = true
			known[identityOf(jsondoc.AsObject(entry))] = true
		}
	}
	learnt := jsondoc.ParseObject(later)
	entries := learnt.Object(group)
	learnt.Set(group, new(jsondoc.Object))
	for name, value := range learnt.All() {
		if merged.Get(name) == nil {
			merged.Set(name, value)
		}
	}
	if merged.Object(group) == nil {
		return nil, errors.New("its " + group + " is not an object")
	}
	for id, value := range entries.All() {
		entry := jsondoc.AsObject(value)
		if known[identityOf(entry)] {
			continue
		}
		for known[id] {
			id += "_2"
		}
		known[id] = true
		entry.Set("id", id)
		merged.Object(group).Set(id, entry)
	}
	return jsondoc.Marshal(merged), nil
}

// identityOf is the same for two entries that make the same call, whatever a person has named them and their variables.
func identityOf(entry *jsondoc.Object) string {
	action := entry.Object("action")
	identity := []string{action.Text("method"), variable.ReplaceAllString(action.Text("urlTemplate"), "{}")}
	document := action.Object("graphql").Text("document")
	document = cmp.Or(namedOperation.FindString(document), document)
	for _, name := range operationMembers {
		identity = append(identity, entry.Object("parameters").Object("properties").Object(name).Text("const"))
	}
	return strings.Join(append(identity, document), "\n")
}

var (
	variable       = regexp.MustCompile(`\{\w+\}`)
	namedOperation = regexp.MustCompile(`^\w+ \w+`)
)
