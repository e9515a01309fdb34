package conversion

import "errors"

// A step is the unit of a [Budget]: about 100 bytes of memory, or half a microsecond of work.
const (
	freeSteps = 1_000_000
	mostSteps = 7_000_000

	// BytesPerStep is how much text a step reads or copies.
	BytesPerStep = 100
)

// ErrTooCostly means that a conversion has spent its budget.
var ErrTooCostly = errors.New("converting it passes the limit on work and memory for a document of its size")

// Budget bounds the work and the memory of one conversion, in all its files. References and aliases let a
// small document stand for one of any size, so each part of a converter pays for what it reads and makes.
// The zero value is that of an empty document.
type Budget struct {
	size, spent int
	exhausted   bool
}

// AddFile allows a step for each byte of a file.
func (b *Budget) AddFile(size int) { b.size += size }

// Size is that of all the files, in bytes.
func (b *Budget) Size() int { return b.size }

// Left returns the steps that remain.
func (b *Budget) Left() int { return min(freeSteps+b.size, mostSteps) - b.spent }

// Spend pays for work, and reports whether there was enough. Once there was not, there never is.
func (b *Budget) Spend(steps int) bool {
	b.spent += steps
	b.exhausted = b.exhausted || b.Left() < 0
	return !b.exhausted
}

// Exhausted reports whether the conversion must stop.
func (b *Budget) Exhausted() bool { return b.exhausted }
