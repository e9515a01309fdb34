package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/term"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

type colour string

const (
	bold   colour = "1"
	faint  colour = "2"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
)

// printer writes for a person. It colours only on a terminal.
type printer struct {
	file     *os.File
	terminal bool
	coloured bool
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func newPrinter(file *os.File) *printer {
	p := &printer{file: file, terminal: isTerminal(file)}
	// Windows' old console shows the codes themselves; Windows Terminal sets WT_SESSION.
	capable := os.Getenv("TERM") != "dumb" && (runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != "")
	p.coloured = p.terminal && capable && os.Getenv("NO_COLOR") == ""
	return p
}

func (p *printer) printf(format string, args ...any) { _, _ = fmt.Fprintf(p.file, format, args...) }

func (p *printer) paint(c colour, s string) string {
	if !p.coloured {
		return s
	}
	return "\x1b[" + string(c) + "m" + s + "\x1b[0m"
}

// json prints JSON, indented on a terminal. Characters that could move the
// cursor are escaped, which leaves the value as it is.
func (p *printer) json(data []byte) {
	var indented bytes.Buffer
	if p.terminal && json.Indent(&indented, data, "", "  ") == nil {
		data = indented.Bytes()
	}
	p.printf("%s\n", text.Reveal(string(bytes.TrimSpace(data))))
}

func printValue[T any](p *printer, v T) error {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	p.json(data.Bytes())
	return nil
}

func plural(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

// noticeHandler prints the bridge's log as short notices, for commands that a person runs.
type noticeHandler struct {
	to    *printer
	level slog.Level
}

func (h noticeHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.level }
func (h noticeHandler) WithAttrs([]slog.Attr) slog.Handler               { return h } // there is one site
func (h noticeHandler) WithGroup(string) slog.Handler                    { return h }

func (h noticeHandler) Handle(_ context.Context, r slog.Record) error {
	var details []string
	r.Attrs(func(attr slog.Attr) bool {
		details = append(details, attr.String())
		return true
	})
	h.to.printf("%s %s (%s)\n", h.to.paint(yellow, "note:"), r.Message, text.Line(strings.Join(details, ", "), 2000))
	return nil
}
