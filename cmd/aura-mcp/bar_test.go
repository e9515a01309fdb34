package main

import (
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/internal/base/progress"
	"github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestTheBarDrawsOverItselfAndLeavesNothing(t *testing.T) {
	var screen strings.Builder
	b := bar{to: &screen}
	b.clear()
	b.show(progress.Step{Message: "Up", Done: 25e6, Total: 100e6, Bytes: true})
	b.show(progress.Step{Message: "Down", Done: 15e5, Bytes: true})
	b.clear()
	testkit.Equal(t, strings.Split(screen.String(), "\r"), []string{
		"Up [#####               ] 25.0 of 100.0 MB",
		"Down 1.5 MB                               ",
		"           ", "",
	})
}
