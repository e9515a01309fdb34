package shape

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html/atom"
)

const (
	newLine   = 1
	blankLine = 2
	// maxIndents is how many levels of lists and quotes are indented. Deeper ones are only counted.
	maxIndents = 8
)

// writer writes Markdown. Breaks, spaces and markers wait for the text that they lead to, so an empty element leaves nothing.
type writer struct {
	out []byte

	breaks  int
	space   bool
	heading int

	containers [maxIndents]container
	depth      int
	spans      []span

	inCode    bool
	codeStart int // where the content of a code block starts in out

	rows, columns int // of the current table and row
	spare         int // empty cells that the current one spans
	emptyRow      int // where the current row starts in out, until it has text; then -1
}

// container is a list or a quote.
type container struct {
	element        atom.Atom
	number         int
	marker, indent string // the first line of an item has the marker, and the others the indent
}

type spanKind int

const (
	linkSpan spanKind = iota
	strongSpan
	emphasisSpan
	struckSpan
	codeSpan
)

// span is inline markup, of which each kind is open at most once.
type span struct {
	kind          spanKind
	before, after string
	written       bool
}

func (w *writer) write(s string) { w.out = append(w.out, s...) }

func (w *writer) text(text []byte) {
	if w.inCode {
		w.out = append(w.out, text...)
		return
	}
	for len(text) > 0 {
		end := bytes.IndexAny(text, " \t\r\n\f")
		if end < 0 {
			end = len(text)
		}
		if end > 0 {
			w.word(text[:end], w.prepare())
		}
		w.space = w.space || end < len(text)
		text = text[min(end+1, len(text)):]
	}
}

// word escapes only what would turn a page's text into a tag, a link, a heading, a quote or a table's cell.
func (w *writer) word(word []byte, startsLine bool) {
	if !startsLine && !bytes.ContainsAny(word, "|<[]") {
		w.out = append(w.out, word...)
		return
	}
	inLink := w.spanIndex(linkSpan) >= 0
	literal := w.spanIndex(codeSpan) >= 0
	for i, c := range word {
		last := i == len(word)-1
		if c == '|' && w.columns > 0 || !literal && (i == 0 && startsLine && (c == '#' || c == '>' || c == '<' || c == '`') ||
			c == '<' && !last || c == '[' && inLink || c == ']' && (inLink || !last && word[i+1] == '(')) {
			w.write(`\`)
		}
		w.out = append(w.out, c)
	}
}

// prepare writes all that waits for text.
func (w *writer) prepare() (startsLine bool) {
	startsLine = w.columns == 0 && (w.breaks > 0 || len(w.out) == 0)
	if startsLine {
		w.startLine()
		w.startItem()
	} else if (w.space || w.breaks > 0) && w.out[len(w.out)-1] != ' ' {
		w.write(" ")
	}
	w.breaks = 0
	w.space = false
	w.emptyRow = -1
	for i := range w.spans {
		if span := &w.spans[i]; !span.written {
			w.write(span.before)
			span.written = true
		}
	}
	return startsLine
}

func (w *writer) startLine() {
	w.closeSpans(0)
	if len(w.out) > 0 {
		w.write("\n\n"[:w.breaks])
	}
	w.breaks = 0
}

func (w *writer) startItem() {
	for i := range min(w.depth, maxIndents) {
		if c := &w.containers[i]; c.marker != "" {
			w.write(c.marker)
			c.marker = ""
		} else {
			w.write(c.indent)
		}
	}
	if w.heading > 0 {
		w.write("###### "[6-w.heading:])
	}
}

// breakLine asks for a break. In a table's cell it becomes a space.
func (w *writer) breakLine(breaks int) {
	if w.inCode {
		w.out = append(bytes.TrimSuffix(w.out, []byte("\n")), '\n')
	} else {
		w.breaks = max(w.breaks, breaks)
	}
}

func (w *writer) push(c container) {
	if w.depth < maxIndents {
		w.containers[w.depth] = c
	}
	w.depth++
}

func (w *writer) pop() { w.depth = max(0, w.depth-1) }

func (w *writer) item() {
	if w.depth == 0 || w.columns > 0 {
		return
	}
	switch list := &w.containers[min(w.depth, maxIndents)-1]; list.element {
	case atom.Ul:
		list.marker = "- "
		list.indent = "  "
	case atom.Ol:
		list.marker = strconv.Itoa(list.number) + ". "
		list.indent = strings.Repeat(" ", len(list.marker))
		list.number++
	default:
	}
}

func (w *writer) spanIndex(kind spanKind) int {
	return slices.IndexFunc(w.spans, func(s span) bool { return s.kind == kind })
}

func (w *writer) startSpan(kind spanKind, before, after string) {
	if w.spanIndex(kind) < 0 && !w.inCode {
		w.spans = append(w.spans, span{kind: kind, before: before, after: after})
	}
}

func (w *writer) endSpan(kind spanKind) {
	if i := w.spanIndex(kind); i >= 0 {
		w.closeSpans(i)
		w.spans = slices.Delete(w.spans, i, i+1)
	}
}

// closeSpans closes the spans from an index on. Those that have not ended open again with the next text.
func (w *writer) closeSpans(from int) {
	for i := len(w.spans) - 1; i >= from; i-- {
		if span := &w.spans[i]; span.written {
			w.write(span.after)
			span.written = false
		}
	}
}

// image writes an image that has a description. One with none is decoration.
func (w *writer) image(description, source string) {
	description = strings.TrimSpace(description)
	if description == "" || source == "" || w.spanIndex(linkSpan) >= 0 {
		w.text([]byte(description))
		return
	}
	w.startSpan(linkSpan, "![", "]("+source+")")
	w.text([]byte(description))
	w.endSpan(linkSpan)
}

const fence = "```"

func (w *writer) startCode() {
	if !w.inCode && w.columns == 0 {
		w.breaks = blankLine
		w.startLine()
		w.write(fence)
		w.inCode = true
		w.codeStart = len(w.out)
	}
}

func (w *writer) endCode() {
	if !w.inCode {
		return
	}
	code := bytes.Clone(bytes.Trim(w.out[w.codeStart:], "\n"))
	longest, run := 0, 0
	for _, c := range code {
		run++
		if c != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	more := strings.Repeat("`", max(0, longest+1-len(fence))) // so that nothing in the code ends the block
	w.out = append(append(w.out[:w.codeStart], more+"\n"...), code...)
	w.write("\n" + fence + more)
	w.inCode = false
	w.breaks = blankLine
}

// cell starts a cell that spans so many columns.
func (w *writer) cell(columns int) {
	w.endCode()
	if w.columns == 0 {
		w.breakLine(newLine)
		w.closeSpans(0)
		w.emptyRow = len(w.out)
		w.startLine()
		w.write("| ")
	} else {
		w.endCell()
		w.write(" ")
	}
	w.columns += columns
	w.spare = columns - 1
}

func (w *writer) endCell() {
	w.closeSpans(0)
	w.spans = w.spans[:0]
	w.breaks = 0
	w.heading = 0
	w.out = bytes.TrimSuffix(w.out, []byte(" "))
	for range w.spare + 1 {
		w.write(" |")
	}
}

// endRow takes a table's first row for its header, which Markdown demands.
func (w *writer) endRow() {
	if w.columns == 0 {
		return
	}
	w.endCell()
	if w.emptyRow >= 0 { // a page that is laid out in tables has many
		w.out = w.out[:w.emptyRow]
		w.columns = 0
		w.breaks = blankLine - min(w.rows, 1)
		return
	}
	if w.rows == 0 {
		w.write("\n|" + strings.Repeat("-|", w.columns))
	}
	w.rows++
	w.columns = 0
	w.breaks = newLine
}

// endTable also comes at the start of a table, as Markdown cannot put one inside another.
func (w *writer) endTable() {
	w.endRow()
	w.rows = 0
	w.breakLine(blankLine)
}

func (w *writer) finish() []byte {
	w.endCode()
	w.endRow()
	w.closeSpans(0)
	return w.out
}
