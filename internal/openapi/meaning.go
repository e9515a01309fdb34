package openapi

import (
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/intent"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
)

var (
	// readingVerbs start the summary or the id of a POST that may only read.
	readingVerbs = []string{"read", "get", "list", "count", "search", "find", "paginate"}
	// readingPlaces end its path.
	readingPlaces = slices.Concat(readingVerbs, []string{"filter", "history", "lookup"})
)

// effect is "read" for a POST whose name and path both say that it reads, or else empty.
// Either alone is no guide: POST /tokens may be called get_token, and POST /mail/filter may add a rule.
func (op *operation) effect() string {
	startsWithVerb := func(key string) bool {
		words := text.Words(prose(op.Get(key)))
		return len(words) > 0 && slices.Contains(readingVerbs, words[0])
	}
	if op.method != http.MethodPost || !startsWithVerb("summary") && !startsWithVerb("operationId") {
		return ""
	}
	route, _, _ := strings.Cut(weburl.WithoutQuery(op.path), "#")
	segment := path.Base(route)
	segment = segment[strings.LastIndexByte(segment, ':')+1:] // as in /books:search
	if slices.Contains(readingPlaces, strings.ToLower(strings.TrimPrefix(segment, "_"))) {
		return "read"
	}
	return ""
}

// onlyReads reports whether the bridge will take the operation for a read.
func (op *operation) onlyReads() bool {
	return op.method == http.MethodGet && !intent.Ending.Starts(op.id) || op.effect() == "read" && !intent.Consent.In(op.id)
}

// promisesOnlyJSON reports whether a web page cannot be a successful reply to the operation.
func (c *converter) promisesOnlyJSON(op *operation) bool {
	types := c.inherited(op, "produces")
	for status, value := range op.Object.Object("responses").All() {
		if !strings.HasPrefix(status, "2") {
			continue
		}
		response, _ := c.follow(value) // a request can do without
		types = append(types, response.Object("content").Names()...)
		// Swagger documents often list JSON for all of their operations, also those that give a file or text.
		if kind := response.Object("schema").Text("type"); kind == "file" || kind == "string" {
			return false
		}
	}
	return len(types) > 0 && !slices.ContainsFunc(types, func(written string) bool {
		kind, _, _ := strings.Cut(strings.ToLower(written), ";")
		return !media{kind: strings.TrimSpace(kind)}.isJSON()
	})
}

// failureRules returns an operation's fails, or nil.
func (c *converter) failureRules(op *operation) any {
	if !c.promisesOnlyJSON(op) {
		return nil
	}
	return jsondoc.Raw(`[{"html":true}]`)
}
