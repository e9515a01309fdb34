package schema

import (
	"net/url"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// maxStep is the most bytes of one member's name that a pointer keeps.
const maxStep = 1000

// Violation is one way in which a value fails its schema.
type Violation struct {
	Pointer string // to the value at fault, or to where a missing one belongs
	Keyword string
	Message string // reads on from the value's name, and never quotes the value
	Choice  string // shared by violations in the branches of one anyOf or oneOf
}

// violations lists the leaves of the library's error tree, reworded, and stops at about limit.
func violations(e *jsonschema.ValidationError, limit int) []Violation {
	if e == nil {
		return nil
	}
	c := collector{limit: limit}
	c.add(e, "")
	if len(c.found) == 0 {
		return []Violation{{Message: "must fit the schema"}}
	}
	return c.found
}

type collector struct {
	found []Violation
	limit int
}

// add collects an error whose location is relative to base.
func (c *collector) add(e *jsonschema.ValidationError, base string) {
	if e == errUntold || len(c.found) >= c.limit {
		return
	}
	step := e.InstanceLocation[:min(len(e.InstanceLocation), maxStep)]
	if decoded, err := url.PathUnescape(step); err == nil {
		step = decoded
	}
	keyword := e.KeywordLocation[strings.LastIndexByte(e.KeywordLocation, '/')+1:]
	switch {
	case len(e.Causes) == 0 || keyword == "minContains":
		c.addLeaf(Violation{Pointer: base + step, Keyword: keyword, Message: e.Message})
	case e.Message == "anyOf failed" || e.Message == "oneOf failed":
		c.addChoice(e, base, base+step)
	default:
		if e.Message == partFailed {
			base += step
		}
		for _, cause := range e.Causes {
			c.add(cause, base)
		}
	}
}

// addChoice collects the branches of an anyOf or oneOf. A branch that is for another type or tag
// says little, so it is left out if some other branch is nearer.
func (c *collector) addChoice(e *jsonschema.ValidationError, base, pointer string) {
	var forThisValue, forOtherTags, forOtherTypes [][]Violation
	for _, cause := range e.Causes {
		branch := collector{limit: c.limit}
		branch.add(cause, base)
		switch {
		case len(branch.found) == 0:
		case cause.KeywordLocation == wrongTag:
			forOtherTags = append(forOtherTags, branch.found)
		case !slices.ContainsFunc(branch.found, func(v Violation) bool { return v.Keyword != "type" || v.Pointer != pointer }):
			forOtherTypes = append(forOtherTypes, branch.found)
		default:
			forThisValue = append(forThisValue, branch.found)
		}
	}
	branches := forThisValue
	if branches == nil {
		branches = forOtherTags
	}
	if branches == nil {
		branches = forOtherTypes
	}
	for _, v := range slices.Concat(branches...) {
		if len(branches) > 1 {
			v.Choice = pointer + "#" + e.AbsoluteKeywordLocation
		}
		if len(c.found) < c.limit {
			c.found = append(c.found, v)
		}
	}
}

func (c *collector) addLeaf(v Violation) {
	names, missing := strings.CutPrefix(v.Message, "missing properties: '")
	if !missing {
		v.Message = reword(v.Keyword, v.Message)
		c.found = append(c.found, v)
		return
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(names, "'"), "', '") {
		if len(c.found) < c.limit {
			c.found = append(c.found, Violation{Pointer: jsondoc.Join(v.Pointer, name), Keyword: v.Keyword, Message: "is required"})
		}
	}
}

// reword makes one of the library's messages read on from a name, and takes the value out of it.
func reword(keyword, message string) string {
	switch keyword {
	case "type":
		if want, got, ok := strings.Cut(strings.TrimPrefix(message, "expected "), ", but got "); ok {
			return "must be of type " + want + ", not " + got
		}
	case "format":
		const cue = " is not valid "
		if i := strings.LastIndex(message, cue); i >= 0 {
			return "must have the format " + message[i+len(cue):]
		}
	case "multipleOf":
		if _, factor, ok := strings.Cut(message, " not multipleOf "); ok {
			return "must be a multiple of " + factor
		}
	case "pattern":
		quoted := strings.ReplaceAll(spaces, `\`, `\\`)
		return strings.NewReplacer("does not match pattern", "must match", "["+quoted+"]", `\s`, quoted, `\s`, `\\`, `\`).Replace(message)
	case "minContains", "maxContains":
		return `has the wrong number of items that fit "contains": it ` + strings.TrimPrefix(message, "valid ")
	case "oneOf":
		return "must fit only one of its alternatives, and fits several"
	case "additionalProperties":
		return "has no member " + strings.TrimSuffix(strings.TrimPrefix(message, "additionalProperties "), " not allowed")
	case "enum", "const":
		message = strings.ReplaceAll(message, " <nil>", " null")
	}
	message, _, _ = strings.Cut(strings.TrimPrefix(message, "value "), " but found ")
	return strings.TrimSuffix(message, ",")
}
