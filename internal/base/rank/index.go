// Package rank finds the HTTP operations that best fit a request in plain words.
//
// It scores by BM25 over weighted fields (Robertson and Zaragoza's BM25F), and then by what any
// HTTP API has in common: a verb points to a method, and an id in a path comes from another operation.
// Its only word lists are English function words and everyday verbs. It knows no site's vocabulary.
package rank

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// Operation is the text of one thing that can be found.
type Operation struct {
	Name        string
	Method      string
	Path        string // an RFC 6570 template
	Reads       bool   // it changes nothing, whatever its method
	Description string
	Parameters  string // their names and descriptions, in any order
}

// field is a part of an operation's text.
type field int

const (
	inName field = iota
	inPath
	inSummary
	inDetails
	inParameters
	fields
)

// fieldWeight is what a word counts for, by where it stands.
var fieldWeight = [fields]float64{inName: 2, inPath: 1, inSummary: 2, inDetails: 0.5, inParameters: 0.3}

const (
	saturation = 2.0 // BM25's k1
	lengthBias = 0.5 // BM25's b

	// MaxText is how many bytes of a field are read. Scripts that take more bytes for a character also make more terms of it.
	MaxText = 2000
)

// Index is a set of operations, ready to be searched. It is safe for concurrent use.
type Index struct {
	entries  []entry
	ids      map[string]int32 // of the terms
	sorted   []string         // the terms that are words, to find those that start alike
	postings [][]posting      // by term id
}

// entry is what is kept of an operation beside its terms.
type entry struct {
	action   action
	route    route
	scope    int
	searches bool
	// bulk is set if it may act on many things: it says so, or it deletes and takes no item's id.
	bulk bool
}

// posting says how much one operation is about one term.
type posting struct {
	entry int32
	score float32 // BM25's, with the term's rarity
	share float32 // how much of what the operation is called this term makes up
}

// New indexes operations. A search gives their positions in the slice.
func New(operations []Operation) *Index {
	x := &Index{entries: make([]entry, len(operations)), ids: map[string]int32{}}
	texts := make([][fields][]int32, len(operations))
	var meanLength [fields]float64
	known := map[string][]int32{} // most words come many times
	for i, op := range operations {
		summary, details := splitSummary(text.Prefix(op.Description, MaxText))
		route := parseRoute(text.Prefix(op.Path, MaxText))
		x.entries[i] = newEntry(op, route, summary)
		for f, s := range [fields]string{op.Name, route.literals(), summary, details, op.Parameters} {
			texts[i][f] = x.termIDs(strings.ToValidUTF8(s[:min(len(s), MaxText)], ""), known)
			meanLength[f] += float64(len(texts[i][f])) / float64(len(operations))
		}
	}
	slices.Sort(x.sorted)
	x.postings = make([][]posting, len(x.ids))
	for i := range texts {
		x.post(int32(i), &texts[i], &meanLength)
	}
	x.weigh()
	return x
}

func newEntry(op Operation, route route, summary string) entry {
	name := text.Words(op.Name)
	action := actionOf(op, slices.Concat(name, text.Words(text.Prefix(summary, 20))))
	return entry{
		action: action, route: route, scope: route.scope(),
		searches: action == reads && slices.ContainsFunc(slices.Concat(name, text.Words(route.literals())), isSearchWord),
		bulk: action != reads && bulkWords.In(op.Name+" "+route.literals()+" "+text.Prefix(summary, 40)) ||
			action == deletes && route.namesMany(),
	}
}

// splitSummary parts a description after its first line or sentence.
func splitSummary(description string) (summary, details string) {
	end := len(description)
	for _, stop := range []string{"\n", ". ", "。"} {
		if i := strings.Index(description[:end], stop); i >= 0 {
			end = i
		}
	}
	return description[:end], description[end:]
}

func (x *Index) termIDs(s string, known map[string][]int32) []int32 {
	var ids []int32
	for chunk := range strings.FieldsSeq(s) {
		found, ok := known[chunk]
		if !ok {
			for _, term := range terms(chunk) {
				found = append(found, x.idOf(term))
			}
			known[chunk] = found
		}
		ids = append(ids, found...)
	}
	return ids
}

func (x *Index) idOf(term string) int32 {
	id, known := x.ids[term]
	if known {
		return id
	}
	id = int32(len(x.ids))
	x.ids[term] = id
	if first, _ := utf8.DecodeRuneInString(term); !unspaced(first) {
		x.sorted = append(x.sorted, term)
	}
	return id
}

// post adds an operation to the postings of its terms, with their weighted frequencies as scores.
func (x *Index) post(entry int32, texts *[fields][]int32, meanLength *[fields]float64) {
	for f, ids := range texts {
		weight := fieldWeight[f] / (1 - lengthBias + lengthBias*float64(len(ids))/meanLength[f])
		slices.Sort(ids)
		for _, id := range slices.Compact(ids) {
			list := x.postings[id]
			if len(list) == 0 || list[len(list)-1].entry != entry {
				list = append(list, posting{entry: entry})
			}
			p := &list[len(list)-1]
			p.score += float32(weight)
			if field(f) == inName || field(f) == inPath {
				p.share = 1
			}
			x.postings[id] = list
		}
	}
}

// weigh turns frequencies into scores, now that each term's rarity is known.
func (x *Index) weigh() {
	shares := make([]float32, len(x.entries))
	isVerb := map[int]bool{}
	for verb := range verbs() {
		if id, used := x.ids[verb]; used {
			isVerb[int(id)] = true
		}
	}
	for id, list := range x.postings {
		holders := 0.0 // a word that many operations mention in passing still tells the few that are about it
		for _, p := range list {
			holders += min(1, float64(p.score))
		}
		rarity := float32(math.Log(1 + (float64(len(x.entries))-holders+0.5)/(holders+0.5)))

		for i := range list {
			p := &list[i]
			p.score = rarity * p.score * (saturation + 1) / (p.score + saturation)
			p.share = rarity * p.share
			if p.share > 0 && isVerb[id] {
				p.share = 0
			}
			shares[p.entry] += p.share
		}
	}
	for _, list := range x.postings {
		for i, p := range list {
			if p.share > 0 {
				list[i].share /= shares[p.entry]
			}
		}
	}
}
