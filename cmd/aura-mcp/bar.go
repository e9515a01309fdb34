package main

import (
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/aura-mcp/aura-mcp/internal/base/progress"
)

const barCells = 20

// bar shows progress on one line of a terminal. It needs no escape codes, which some terminals lack.
type bar struct {
	to io.Writer

	mu    sync.Mutex
	width int // of the line that is showing
}

func (b *bar) show(step progress.Step) {
	line := step.Message
	if step.Bytes && step.Total > 0 {
		full := int(min(step.Done, step.Total) * barCells / step.Total)
		line += fmt.Sprintf(" [%-*s] %.1f of %.1f MB", barCells, strings.Repeat("#", full), megabytes(step.Done), megabytes(step.Total))
	} else if step.Bytes {
		line += fmt.Sprintf(" %.1f MB", megabytes(step.Done))
	}
	b.draw(line)
}

func (b *bar) clear() { b.draw("") }

// draw writes a line over the last one, and leaves the cursor at its start.
func (b *bar) draw(line string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.width+len(line) > 0 {
		_, _ = fmt.Fprintf(b.to, "%-*s\r", b.width, line)
	}
	b.width = len(line)
}

func megabytes(n int64) float64 { return float64(n) / 1e6 }
