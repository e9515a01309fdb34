package rank

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// What a word of a request counts for, where that is less than 1.
const (
	verbWeight   = 0.3 // an everyday verb, which counts by its action instead
	ownerWeight  = 0.4 // "I" and "my" in passing, which a request may have whatever it asks for
	personWeight = 0.6 // the words for a person, where the grammar implies one
)

// query is a request, read.
type query struct {
	words  []word
	action action // what it asks for, or 0 if it does not say
	names  bool   // it names a particular thing
	points bool   // it gives something's id
	all    bool   // it speaks of all or several things
	seeks  bool   // its verb is one of searching
	number number // of the first thing that it asks about
}

type word struct {
	term   string
	weight float32
	exact  bool // no other spelling will do
}

type number int

const (
	unsaid number = iota
	singular
	plural
)

// token is what stands between two spaces of a request.
type token struct {
	text         string
	lower        string // with no punctuation at its ends
	isName       bool   // it is in quotes, or capitalised inside a sentence
	startsClause bool
}

func tokenize(request string) []token {
	chunks := strings.Fields(request)
	first := func(s string) rune { r, _ := utf8.DecodeRuneInString(s); return r }
	isQuote := func(r rune) bool { return unicode.Is(unicode.Quotation_Mark, r) }
	isSentence := slices.ContainsFunc(chunks, func(chunk string) bool { return unicode.IsLower(first(chunk)) })
	tokens := make([]token, len(chunks))
	quoted := false
	before := "."
	for i, chunk := range chunks {
		lower := strings.ToLower(strings.TrimFunc(chunk, unicode.IsPunct))
		mark := before[len(before)-1:]
		capitalised := unicode.IsUpper(first(chunk)) && strings.ContainsFunc(chunk, unicode.IsLower) && !strings.HasPrefix(chunk, "I'")
		quoted = quoted || isQuote(first(chunk))
		tokens[i] = token{
			text: chunk, lower: lower, isName: quoted || capitalised && isSentence && !among(mark, ". ? !"),
			startsClause: among(mark, ". ? ! , ;") || among(strings.ToLower(before), "and then please to you i"),
		}
		last, _ := utf8.DecodeLastRuneInString(strings.TrimRight(chunk, ".,;?!"))
		quoted = quoted && !isQuote(last)
		before = chunk
	}
	return tokens
}

// among reports whether a word is one of those in a list with spaces between them.
func among(word, list string) bool { return strings.Contains(" "+list+" ", " "+word+" ") }

func parseQuery(request string) query {
	tokens := tokenize(request)
	if len(tokens) == 0 {
		return query{}
	}
	q := query{action: mood(tokens), number: numberOf(tokens)}

	before := ""
	for i, t := range tokens {
		for _, term := range terms(t.text) {
			switch {
			case t.lower == "me": // as in "show me"
			case t.lower == "i" && i < len(tokens)-1 || t.lower == "my" && i < len(tokens)-2:
				q.add(word{term, ownerWeight, true})
			case t.isName:
				q.names = true
				q.add(word{term, 1, true})
			case verbs()[term] != 0 && (t.startsClause || q.action == 0 && i < 4):
				q.action |= verbs()[term]
				q.seeks = q.seeks || isSearchWord(term) || term == "look"
				q.add(word{term, verbWeight, true})
			default:
				q.add(word{term, 1, false})
			}
		}
		q.points = q.points || !t.isName && strings.ContainsFunc(t.lower, unicode.IsDigit) && before != "" && !stopWords()[before]
		q.all = q.all || bulkWords.In(t.lower)
		if before == "how" && t.lower == "many" {
			q.add(word{"count", 1, true})
		}

		if before != "" && t.lower != "" { // "log in" finds login
			q.add(word{stem(before + t.lower), 1, true})
		}
		if t.lower == "who" || t.isName && (before == "by" || strings.HasSuffix(t.lower, "'s")) {
			q.add(word{"person", personWeight, true})
			q.add(word{"user", personWeight, true})
		}
		before = t.lower
	}
	return q
}

func (q *query) add(w word) {
	if i := slices.IndexFunc(q.words, func(other word) bool { return other.term == w.term }); i < 0 {
		q.words = append(q.words, w)
	} else if w.weight > q.words[i].weight {
		q.words[i] = w
	}
}

// mood tells what a request asks for from its form: a question reads, and a command with a verb of its own writes.
func mood(tokens []token) action {
	first := tokens[0].lower
	last := tokens[len(tokens)-1].lower
	switch {
	case among(first, "what what's which who when where why is are was does did"), first == "how" && !slices.ContainsFunc(tokens, isHowTo):
		return reads
	case len(tokens) < 3 || verbs()[stem(first)] != 0 || stopWords()[first] || isPlural(first):
		return 0
	case among(tokens[1].lower, "a an the this that my our on up"), len(tokens) <= 4 && strings.Trim(last, "0123456789") == "":
		return creates | updates // "star this repository", "close issue 12"
	}
	return 0
}

func isHowTo(t token) bool { return among(t.lower, "i to") }

// numberOf tells whether the first thing that a request asks about is one or many.
func numberOf(tokens []token) number {
	n := unsaid
	for i, t := range tokens {
		switch w := t.lower; {
		case t.isName:
		case w == "list" || w == "all" || isPlural(w):
			return plural
		case i == 0 && len(tokens) > 1 || among(w, "a an the me my"):
		case !stopWords()[w]:
			n = singular
		case n == singular:
			return n
		}
	}
	return n
}

func isPlural(word string) bool {
	root, ok := strings.CutSuffix(word, "s")
	return ok && root != "" && !stopWords()[word] && !among(root[len(root)-1:], "s u '")
}
