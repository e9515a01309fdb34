package secret

import (
	"encoding/binary"
	"iter"
)

const (
	// Each value has at least minCredential bytes. So wherever it lies in a text, one of
	// its first stride grams starts at a multiple of stride, and only those places are read.
	gramBytes = 4
	stride    = minCredential - gramBytes + 1
	slotBits  = 11
	// maxEffort bounds the comparing, for each byte of text, when a site sends near misses of the cookies that it set.
	maxEffort = 16
)

// finder looks for all of a set's values in one pass, so that a hundred cookies cost no more than one.
type finder struct {
	values []string
	// slots is a hash table of grams, chained through next. Gram k of value v has the number v*stride+k+1.
	slots [1 << slotBits]uint16
	next  []uint16
}

func newFinder(values []string) *finder {
	f := &finder{values: values, next: make([]uint16, len(values)*stride+1)}
	for gram := 1; gram < len(f.next); gram++ {
		value, offset := f.gram(uint16(gram))
		slot := &f.slots[slotOf([]byte(value[offset:offset+gramBytes]))]
		f.next[gram] = *slot
		*slot = uint16(gram)
	}
	return f
}

func (f *finder) gram(number uint16) (value string, offset int) {
	return f.values[(number-1)/stride], int(number-1) % stride
}

func slotOf(gram []byte) uint32 {
	const goldenRatio = 0x9e3779b1
	return binary.LittleEndian.Uint32(gram) * goldenRatio >> (32 - slotBits)
}

// matches yields, from left to right, ranges that together cover each value in text. They may overlap.
// If the search takes too much effort, the rest of the text counts as one match.
func (f *finder) matches(text []byte) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		effort := maxEffort*len(text) + len(f.next)
		for at := 0; at+gramBytes <= len(text); at += stride {
			start, end := at, 0
			for gram := f.slots[slotOf(text[at:])]; gram != 0; gram = f.next[gram] {
				value, offset := f.gram(gram)
				from := at - offset
				to := at - offset + len(value)
				effort--
				if from < 0 || to > len(text) || text[at] != value[offset] {
					continue
				}
				effort -= len(value) / 32
				if string(text[from:to]) == value {
					start = min(start, from)
					end = max(end, to)
				}
			}
			if effort < 0 {
				yield(max(0, at-stride+1), len(text))
				return
			}
			if end > 0 && !yield(start, end) {
				return
			}
		}
	}
}

func (f *finder) finds(text []byte) bool {
	for range f.matches(text) {
		return true
	}
	return false
}

// runs is matches, with those that touch or overlap joined.
func (f *finder) runs(text []byte) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		from, to := 0, 0
		for start, end := range f.matches(text) {
			if to > 0 && start <= to {
				to = max(to, end)
				continue
			}
			if to > 0 && !yield(from, to) {
				return
			}
			from, to = start, end
		}
		if to > 0 {
			yield(from, to)
		}
	}
}

// maskedLen is enough room for text once it is masked, even if each mask needs quotes. Growing by steps would take several times that.
func (f *finder) maskedLen(text []byte) int {
	n := len(text)
	for start, end := range f.runs(text) {
		n += max(0, len(InReply)+len(`""`)-(end-start))
	}
	return n
}

// mask puts one [InReply] in place of each run.
func (f *finder) mask(text []byte) []byte {
	masked := make([]byte, 0, f.maskedLen(text))
	copied := 0
	for start, end := range f.runs(text) {
		masked = append(append(masked, text[copied:start]...), InReply...)
		copied = end
	}
	return append(masked, text[copied:]...)
}
