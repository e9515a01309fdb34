package site

import (
	"cmp"
	"encoding/json"
	"iter"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/intent"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// Read is a call of a tool that only reads. It may be stored.
type Read struct {
	ID        string          `json:"id"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
}

var (
	// proofWords name the reads that most likely need a sign-in and no special right, the likeliest first.
	proofWords = []intent.Words{{"me", "self", "myself", "whoami", "current"}, {"user", "account", "profile"}, {"list"}}
	// riskyWords keep a read from being sent unasked. Some APIs do everything by GET.
	riskyWords = intent.Consent.And(intent.SignOut...).And(
		"stop", "shutdown", "restart", "reboot", "kill", "disable", "disconnect",
		"close", "reset", "clear", "invalidate", "unsubscribe", "start", "run", "trigger", "send", "create", "generate", "regenerate",
		"refresh", "rotate", "renew", "end", "exit", "quit", "pause", "halt", "abort", "poweroff", "deauthorize", "suspend", "expire",
	)
	// unlikelyWords name the reads that are most likely open to all, or to few.
	unlikelyWords = intent.Words{"admin", "health", "healthz", "ready", "readyz", "live", "livez", "ping"}
)

const maxProofReads = 3

// ProofReads yields up to three requests that could show whether a sign-in works, the best first. refused may be nil.
func (c *Catalog) ProofReads(refused *Read) iter.Seq[*Request] {
	return func(yield func(*Request) bool) {
		reads := c.harmlessReads()
		if refused != nil {
			reads = slices.Insert(slices.DeleteFunc(reads, func(r Read) bool { return r.ID == refused.ID }), 0, *refused)
		}
		yielded := 0
		for _, read := range reads {
			t := usable(c.ByID[read.ID])
			if t == nil || !isHarmless(t) {
				continue
			}
			r, err := c.Build(t, read.Arguments)
			if err != nil {
				continue
			}
			yielded++
			if !yield(r) || yielded == maxProofReads {
				return
			}
		}
	}
}

func isHarmless(t *Tool) bool {
	return t.ReadOnly() && t.Role == NoRole && !riskyWords.In(t.ID()+" "+route(t))
}

// route is a tool's URL without its origin and its variables.
func route(t *Tool) string {
	var literal strings.Builder
	for part := range strings.SplitSeq(strings.TrimPrefix(t.Capability.Template, t.Capability.Origin()), "}") {
		before, _, _ := strings.Cut(part, "{")
		literal.WriteString(before)
	}
	return literal.String()
}

// harmlessReads has no arguments for any of them, so one that requires some will not build.
func (c *Catalog) harmlessReads() []Read {
	type ranked struct {
		id          string
		rank, words int
	}
	// A manifest's word that a POST reads is taken only at a site that has no other read.
	hasOwn := slices.ContainsFunc(c.Tools, func(t *Tool) bool { return t.Retried && !t.IsPageTool() })
	var found []ranked
	for _, t := range c.Tools {
		if !isHarmless(t) || hasOwn && !t.Retried {
			continue
		}
		rank := slices.IndexFunc(proofWords, func(words intent.Words) bool { return words.In(t.ID()) })
		if rank < 0 {
			rank = len(proofWords)
		}
		if t.IsPageTool() || unlikelyWords.In(t.ID()+" "+route(t)) {
			rank = len(proofWords) + 1
		}
		found = append(found, ranked{t.ID(), rank, len(text.Words(route(t)))})
	}
	slices.SortStableFunc(found, func(a, b ranked) int { return cmp.Or(a.rank-b.rank, a.words-b.words) })
	reads := make([]Read, len(found))
	for i, r := range found {
		reads[i] = Read{ID: r.id}
	}
	return reads
}
