package rank

import (
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// stopWords are English function words, and those with which any request may start.
var stopWords = sync.OnceValue(func() map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(`a an the this that these those some any each every s
		of in on at to for from by with into onto about as than across inside and or but if so then there here
		is are was were be been being am do does did has have had can could will would shall should may might must
		it its he him his she her they them their we us our you your
		what which who whom whose when where why how much many most also just please want need tell give let`) {
		set[word] = true
	}
	return set
})

// terms splits text into what is matched: words without their accents and plainest English
// endings and, in scripts that join words or their particles, each character and each pair.
func terms(s string) []string {
	var found []string
	for _, word := range text.Words(norm.NFKC.String(s)) {
		if stopWords()[word] {
			continue
		}
		runes := []rune(word)
		start := 0
		for i := 0; i <= len(runes); i++ {
			if i < len(runes) && !unspaced(runes[i]) {
				continue
			}
			if start < i {
				found = append(found, stem(string(runes[start:i])))
			}
			start = i + 1
			if i < len(runes) && (unicode.Is(unicode.Han, runes[i]) || unicode.Is(unicode.Hangul, runes[i]) && i == 0) {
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
	switch word {
	case "my", "me", "i", "mine", "own", "self", "current", "authenticated":
		return "my"
	case "people":
		return "person"
	}
	for _, endings := range [][]string{{"s"}, {"ing", "ied", "ie", "ed", "e", "y"}} {
		for _, ending := range endings {
			root, ok := strings.CutSuffix(word, ending)
			if !ok || len(root) < 3 || ending == "s" && (strings.HasSuffix(root, "s") || strings.HasSuffix(root, "u")) {
				continue
			}
			// As in "starred", and not as in "added" or "pulled".
			if last := root[len(root)-1]; len(root) > 3 && last == root[len(root)-2] && strings.IndexByte("bgmnprt", last) >= 0 {
				root = root[:len(root)-1]
			}
			word = root
			break
		}
	}
	return word
}
