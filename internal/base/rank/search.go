package rank

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// Factors on an operation's score.
const (
	otherAction = 0.5  // the request asks for another action
	sameNumber  = 1.15 // a list for a plural, or one item for a singular
	askedSearch = 1.5  // the request says "find", and the operation is a search
	takesID     = 1.3  // the request gives an id, and the operation's path has a place for one
	unaskedBulk = 0.5  // the operation deletes many things, and the request is not for many
	askedBulk   = 1.3  // the request and the operation are both for many
	takesNoName = 0.6  // the request names a thing, and the operation has no place for it
)

const (
	alikeWeight    = 0.6  // of a term that only starts as the request's word does
	maxAlike       = 8    // such terms for a word
	answeredWeight = 0.85 // of a word, each time that a hit has it
	searchScore    = 0.7  // added for a search, if the request names a thing
)

// Hit is an operation that a search found.
type Hit struct {
	Index, Operation int
	// Supplies is the path variable of the hit before that this one gives a value for, if that is why it is here.
	Supplies string
}

// Search returns up to limit operations from the indexes, best first.
// The first that needs an id is followed by the one that supplies it.
func Search(indexes []*Index, request string, limit int) []Hit {
	q := parseQuery(request)
	var hits []Hit
	supplied := false
	for len(hits) < limit {
		hit, found := q.best(indexes, hits)
		if !found {
			break
		}
		x := indexes[hit.Index]
		hits = append(hits, hit)
		q.discount(x, hit.Operation)
		if supplied || len(hits) == limit {
			continue
		}
		op, variable := x.supplier(hit.Operation, q.names)
		supplied = variable != ""
		if supplied && !has(hits, hit.Index, op) {
			hits = append(hits, Hit{hit.Index, op, variable})
		}
	}
	return hits
}

func has(hits []Hit, index, op int) bool {
	return slices.ContainsFunc(hits, func(h Hit) bool { return h.Index == index && h.Operation == op })
}

// best picks the best operation that is not taken.
func (q *query) best(indexes []*Index, taken []Hit) (best Hit, found bool) {
	most := 0.0
	for i, x := range indexes {
		for op, score := range x.scores(q.words) {
			e := &x.entries[op]
			if q.names && e.searches && e.scope == 0 {
				score += searchScore

			}
			if score > 0 {
				score *= q.suits(e)
				if score > most && !has(taken, i, op) {
					best = Hit{Index: i, Operation: op}
					most = score
				}
			}
		}
	}
	return best, most > 0
}

// suits is the factor by which an operation's kind fits the request.
func (q *query) suits(e *entry) float64 {
	factor := 1.0
	if cmp.Or(q.action, reads|creates|updates)&e.action == 0 {
		factor = otherAction
	}
	if q.points && e.scope > 0 {
		factor *= takesID
	}
	if e.bulk && q.all {
		factor *= askedBulk
	} else if e.bulk && e.action == deletes {
		factor *= unaskedBulk
	}
	if e.action != reads {
		return factor
	}
	if isItem := e.scope == len(e.route); q.number == plural && !isItem || q.number == singular && isItem {
		factor *= sameNumber
	}
	if q.seeks && e.searches {
		factor *= askedSearch
	}
	if q.names && !e.searches && e.scope == 0 {
		factor *= takesNoName
	}
	return factor
}

// discount makes the words that an operation has count for less, so that the next hit may answer the others.
func (q *query) discount(x *Index, op int) {
	holds := func(term string) bool {
		_, found := slices.BinarySearchFunc(x.postings[x.ids[term]], op, func(p posting, op int) int { return int(p.entry) - op })
		return found
	}
	for i, w := range q.words {
		if slices.ContainsFunc(x.spellings(w), holds) {
			q.words[i].weight *= answeredWeight
		}
	}
}

// tally is one operation's score so far.
type tally struct {
	score, share         float32
	word                 int32 // the last that counted, plus 1
	wordScore, wordShare float32
}

// scores yields each operation's score for some words. It is up to twice BM25's, as far as the
// words cover what the operation is called: "list issues" is more about /issues than /issues/pinned.
func (x *Index) scores(words []word) iter.Seq2[int, float64] {
	tallies := make([]tally, len(x.entries))
	for i, w := range words {
		for _, term := range x.spellings(w) {
			weight := w.weight
			if term != w.term {
				weight *= alikeWeight
			}
			for _, p := range x.postings[x.ids[term]] {
				t := &tallies[p.entry]
				if t.word != int32(i+1) {
					t.word = int32(i + 1)
					t.wordScore = 0
					t.wordShare = 0
				}
				// Only a word's best spelling counts.
				if score := weight * p.score; score > t.wordScore {
					t.score = t.score + score - t.wordScore
					t.wordScore = score
				}
				if share := w.weight * p.share; share > t.wordShare {
					t.share = t.share + share - t.wordShare
					t.wordShare = share
				}
			}
		}
	}
	return func(yield func(int, float64) bool) {
		for i, t := range tallies {
			if !yield(i, float64(t.score*(1+min(1, t.share)))) {
				return
			}
		}
	}
}

// spellings lists the index's terms that a word may stand for: itself, and those that start alike.
// That finds "repo" for "repository" and the reverse, and stands in for other languages' endings.
func (x *Index) spellings(w word) []string {
	var found []string
	_, known := x.ids[w.term]
	if known {
		found = append(found, w.term)
	}
	if w.exact || len(w.term) > 40 || strings.ContainsFunc(w.term, unicode.IsDigit) {
		return found
	}
	for end := 3; end < len(w.term)-2; end++ {
		if _, ok := x.ids[w.term[:end]]; ok && (end > 3 || len(w.term) > 8) {
			found = append(found, w.term[:end])
		}
	}
	start := w.term
	if !known {
		start = text.Prefix(w.term, max(4, utf8.RuneCountInString(w.term)-2))
	}
	if utf8.RuneCountInString(start) >= 4 {
		from, _ := slices.BinarySearch(x.sorted, start)
		for _, term := range x.sorted[from:min(from+maxAlike, len(x.sorted))] {
			if term != w.term && strings.HasPrefix(term, start) {
				found = append(found, term)
			}
		}
	}
	return found
}
