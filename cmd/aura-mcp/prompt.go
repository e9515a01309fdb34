package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
)

var errInterrupted = errors.New("interrupted")

// prompter asks on standard error, and reads a line for each question from standard input.
type prompter struct {
	aside *printer
	lines *bufio.Scanner
}

func (a *app) prompter() *prompter { return &prompter{a.aside, bufio.NewScanner(os.Stdin)} }

// ask returns io.EOF if the input has ended.
func (p *prompter) ask(ctx context.Context, label string, hidden bool) (string, error) {
	read := p.readLine
	fd := int(os.Stdin.Fd())
	if state, err := term.GetState(fd); err == nil { // it is a terminal
		p.aside.printf("%s ", p.aside.paint(bold, label))
		if hidden {
			defer p.aside.printf("\n")
			defer func() { _ = term.Restore(fd, state) }() // also after Ctrl-C
			read = func() (string, error) {
				line, err := term.ReadPassword(fd)
				return string(line), err
			}
		}
	}
	var line string
	var err error
	select {
	case <-tasks.Go(slog.Default(), func() { line, err = read() }):
		return line, err
	case <-ctx.Done():
		return "", errInterrupted
	}
}

func (p *prompter) readLine() (string, error) {
	if p.lines.Scan() {
		return strings.TrimPrefix(p.lines.Text(), "\ufeff"), nil
	}
	if err := p.lines.Err(); err != nil {
		return "", err
	}
	return "", io.EOF
}

// askToken reads a token from the terminal, unseen, or from standard input.
func (a *app) askToken(ctx context.Context, site string) (string, error) {
	line, err := a.prompter().ask(ctx, "Token for "+site+":", true)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	line = strings.TrimSpace(line)
	if line == "" {
		return "", errors.New("no token was given")
	}
	return line, nil
}
