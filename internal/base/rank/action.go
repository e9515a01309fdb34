package rank

import (
	"net/http"
	"strings"
	"sync"

	"github.com/aura-mcp/aura-mcp/internal/base/intent"
)

// action is a set of the things that an operation may do, or that a request may ask for.
type action uint8

const (
	reads action = 1 << iota
	creates
	updates
	deletes
)

// verbs gives the action that an everyday verb asks for, by its term.
var verbs = sync.OnceValue(func() map[string]action {
	byTerm := map[string]action{}
	for a, words := range map[action]string{
		reads:             "get list show view see fetch retrieve read find search look check display",
		creates:           "create add make new post insert append submit",
		updates:           "update edit change modify rename replace patch",
		creates | updates: "set put save write",
		deletes:           "delete remove erase destroy drop clear",
	} {
		for word := range strings.FieldsSeq(words) {
			byTerm[stem(word)] = a
		}
	}
	return byTerm
})

// bulkWords say that a request or an operation is for many things at once.
var bulkWords = intent.Words{"all", "every", "everything", "bulk", "batch", "multiple", "several", "these", "those", "filter"}

func isSearchWord(word string) bool { return word == "search" || word == "find" || word == "lookup" }

// actionOf tells what an operation does from its method, and from its first verb where a method can mean several things.
func actionOf(op Operation, words []string) action {
	switch {
	case op.Reads:
		return reads
	case op.Method == http.MethodDelete:
		return deletes
	}
	for _, word := range words {
		// A name that starts with its method says nothing more, and of the other methods only a POST may be a read.
		if a := verbs()[stem(word)]; a != 0 && !strings.EqualFold(word, op.Method) && (a != reads || op.Method == http.MethodPost) {
			return a
		}
	}
	if op.Method == http.MethodPatch {
		return updates
	}
	return creates | updates
}
