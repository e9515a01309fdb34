package site

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

const maxMatches = 5

// What a word counts for, by where it stands.
const (
	inID          = 3.0
	inDescription = 1.5
	inParameters  = 1.0
)

// searchIndex holds, for each term, the tools that have it. It is built at the first query.
type searchIndex map[string][]posting

type posting struct {
	tool   *Tool
	weight float64
}

func newSearchIndex(tools []*Tool) searchIndex {
	index := searchIndex{}
	for _, t := range tools {
		weights := map[string]float64{}
		add := func(s string, weight float64) {
			found := terms(text.Prefix(s, 2000))
			// Of two texts with a word, the shorter is more about it.
			weight *= 1 + 1/float64(len(found)+1)
			for _, term := range found {
				weights[term] = max(weights[term], weight)
			}
		}
		add(t.Capability.ID, inID)
		add(t.Capability.Description, inDescription)
		parameters, _ := jsondoc.Parse(t.Capability.Parameters)
		schema.Walk(jsondoc.AsObject(parameters), func(node *jsondoc.Object) {
			add(strings.Join(node.Object("properties").Names(), " ")+" "+node.Text("title")+" "+node.Text("description"), inParameters)
		})
		for term, weight := range weights {
			index[term] = append(index[term], posting{t, weight})
		}
	}
	return index
}

// terms splits text into what is matched: words without their accents and
// plainest English endings and, in scripts that join words or their particles,
// each character and each pair.
func terms(s string) []string {
	var found []string
	for _, word := range text.Words(norm.NFKC.String(s)) {
		runes, start := []rune(word), 0
		for i := 0; i <= len(runes); i++ {
			if i < len(runes) && !unspaced(runes[i]) {
				continue
			}
			if start < i {
				found = append(found, stem(string(runes[start:i])))
			}
			if start = i + 1; i < len(runes) && (unicode.Is(unicode.Han, runes[i]) || unicode.Is(unicode.Hangul, runes[i]) && i == 0) {
				found = append(found, string(runes[i]))
			}
			if i+1 < len(runes) && unspaced(runes[i+1]) {
				found = append(found, string(runes[i:i+2]))
			}
		}
	}
	return found
}

func unspaced(r rune) bool {
	return r > unicode.MaxLatin1 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana,
		unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

func stem(word string) string {
	word = strings.Map(func(r rune) rune {
		if 0x300 <= r && r <= 0x36f { // the combining accents of Latin, Greek and Cyrillic
			return -1
		}
		return r
	}, norm.NFD.String(word))
	for _, ending := range []string{"ies", "ing", "ed", "es", "s", "e", "y"} {
		if root, ok := strings.CutSuffix(word, ending); ok && len(root) >= 3 && !strings.HasSuffix(word, "ss") {
			return root
		}
	}
	return word
}

// Match is a tool that a search found.
type Match struct {
	Catalog *Catalog
	Tool    *Tool
	score   float64
}

// Search ranks the sites' tools by the words of a query. A rare word counts for more.
func Search(sites []*Site, query string) []Match {
	wanted := slices.Compact(slices.Sorted(slices.Values(terms(query))))
	var matches []Match
	for _, s := range sites {
		c := s.Catalog()
		if c == nil {
			continue
		}
		scores := c.index().score(wanted, len(c.Tools))
		if t := cmp.Or(c.ByName[query], c.ByID[query]); t != nil && t.DenyReason == "" {
			scores[t] = math.Inf(1)
		}
		for t, score := range scores {
			matches = append(matches, Match{c, t, score})
		}
	}
	slices.SortFunc(matches, func(a, b Match) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.Tool.Name, b.Tool.Name))
	})
	return matches[:min(len(matches), maxMatches)]
}

func (index searchIndex) score(wanted []string, tools int) map[*Tool]float64 {
	scores := map[*Tool]float64{}
	add := func(postings []posting, share float64) {
		rarity := math.Log(1 + float64(tools)/float64(len(postings)))
		for _, p := range postings {
			scores[p.tool] += share * rarity * p.weight
		}
	}
	for _, term := range wanted {
		if postings, ok := index[term]; ok {
			add(postings, 1)
			continue
		}
		// Failing that, a word that starts the same way: this stands in for other languages' endings.
		if start := text.Prefix(term, max(4, len([]rune(term))-2)); len([]rune(start)) >= 4 {
			for other, postings := range index {
				if strings.HasPrefix(other, start) {
					add(postings, 0.5)
				}
			}
		}
	}
	return scores
}
