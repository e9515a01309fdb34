// Package fails reads and applies the rules by which a reply says that it is a failure, whatever its status.
package fails

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/media"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// Rules are alternatives: any one is enough.
type Rules []Rule

// Rule is one sign of a failure.
type Rule struct {
	Kind Kind
	// SignedOut is set if the failure is a lapsed sign-in.
	SignedOut bool

	at    string
	value any // for Is and Unless, or the string for Text
}

// Kind is what a rule looks for.
type Kind int

// The kinds.
const (
	Present Kind = iota // a value that is not null, false, zero or empty
	Is                  // this value
	Unless              // any value but this one
	Text                // this whole body
	HTML                // a web page
)

var errShape = errors.New("must be one of {at}, {at, is}, {at, unless}, {text} and {html: true}, and may have signed_out")

// Parse reads a JSON list of rules. With an error it still returns those that it could read.
func Parse(data []byte) (rules Rules, err error) {
	if len(data) == 0 {
		return nil, nil
	}
	tree, _ := jsondoc.Parse(data)
	list, ok := tree.([]any)
	if !ok {
		return nil, errors.New("it must be a list of rules")
	}
	for i, item := range list {
		rule, bad := parseRule(jsondoc.AsObject(item))
		if bad == nil {
			rules = append(rules, rule)
		} else if err == nil {
			err = fmt.Errorf("rule %d %w", i+1, bad)
		}
	}
	return rules, err
}

func parseRule(written *jsondoc.Object) (Rule, error) {
	signedOut, isFlag := written.Get("signed_out").(bool)
	if written.Has("signed_out") && !isFlag {
		return Rule{}, errors.New("must have true or false for signed_out")
	}
	keys := written.Clone()
	keys.Delete("signed_out")
	rule := Rule{SignedOut: signedOut, at: written.Text("at")}
	_, hasPointer := written.Get("at").(string)
	_, hasText := written.Get("text").(string)
	switch shape := strings.Join(slices.Sorted(slices.Values(keys.Names())), " "); {
	case shape == "html" && written.Get("html") == true:
		rule.Kind = HTML
	case shape == "text" && hasText:
		rule.Kind = Text
		rule.value = strings.TrimSpace(written.Text("text"))
	case shape == "at" && hasPointer:
		rule.Kind = Present
	case shape == "at is" && hasPointer:
		rule.Kind = Is
		rule.value = written.Get("is")
	case shape == "at unless" && hasPointer:
		rule.Kind = Unless
		rule.value = written.Get("unless")
	default:
		return Rule{}, errShape
	}
	if rule.at != "" && rule.at[0] != '/' {
		return Rule{}, fmt.Errorf("must have a JSON Pointer in at, such as /%s", text.Line(rule.at, 40))
	}
	return rule, nil
}

// Reply is what rules look at.
type Reply struct {
	// Data is the reply's JSON, or its text as a JSON string. It is nil for a body that is neither.
	Data        jsondoc.Raw
	Body        []byte
	ContentType string
}

// Match returns a rule that the reply meets. One for a lapsed sign-in comes before any other.
func (rules Rules) Match(reply Reply) (match Rule, ok bool) {
	for _, rule := range rules {
		if (!ok || rule.SignedOut && !match.SignedOut) && rule.matches(reply) {
			match, ok = rule, true
		}
	}
	return match, ok
}

func (r Rule) matches(reply Reply) bool {
	switch r.Kind {
	case HTML:
		if !reply.Data.StartsWith('<') {
			return false
		}
		mediaType, _ := media.Of(reply.ContentType, reply.Body)
		mislabelled := strings.HasSuffix(mediaType, "json") && strings.HasPrefix(http.DetectContentType(reply.Body), "text/html")
		return media.IsHTML(mediaType) || mislabelled && !json.Valid(reply.Body)
	case Text: // the body may be in another encoding than the data, and may be JSON
		return string(bytes.TrimSpace(reply.Body)) == r.value || reply.Data != nil && strings.TrimSpace(reply.Data.Text()) == r.value
	case Is, Unless:
		found, ok := reply.Data.Find(r.at)
		return ok && found.Equals(r.value) == (r.Kind == Is)
	default:
		found, ok := reply.Data.Find(r.at)
		return ok && !slices.Contains([]string{"null", "false", `""`, "[]", "{}"}, string(found)) && !found.Equals(json.Number("0"))
	}
}
