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
		f.next[gram], *slot = *slot, uint16(gram)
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
				from, to := at-offset, at-offset+len(value)
				if effort--; from < 0 || to > len(text) || text[at] != value[offset] {
					continue
				}
				if effort -= len(value) / 32; string(text[from:to]) == value {
					start, end = min(start, from), max(end, to)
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

// mask puts one [InReply] in place of each run of values that touch or overlap. It returns nil if there is none.
func (f *finder) mask(text []byte) (masked []byte) {
	copied := 0
	for start, end := range f.matches(text) {
		if masked == nil {
			masked = make([]byte, 0, len(text)+len(InReply))
		}
		if start > copied || copied == 0 {
			masked = append(append(masked, text[copied:start]...), InReply...)
		}
		copied = max(copied, end)
	}
	if masked == nil {
		return nil
	}
	return append(masked, text[copied:]...)
}
