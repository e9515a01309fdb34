package text_test

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestCleanDropsWhatCannotBeSeen(t *testing.T) {
	Equal(t, text.Clean("a\x1b[2Jb\u202ec\U000e0041\u200b\u009b\rd\n", 100), "a[2Jbcd\n")
	for _, needed := range []string{"👩\u200d👩\u200d👧", "می\u200cخواهم", "❤\ufe0f"} {
		Equal(t, text.Clean(needed, 100), needed)
	}
	Equal(t, text.Clean("日本語です", 5), "日本語です")
	Equal(t, text.Line(" 日本\n\t語です", 5), "日本 語…")
}

func TestRevealKeepsTheValueOfJSON(t *testing.T) {
	Property(t, func(t *rapid.T) {
		want := AnyText.Draw(t, "text") + "\U000e0041"
		shown, got := text.Reveal(Quote(want)), ""
		Must(t, json.Unmarshal([]byte(shown), &got))
		Equal(t, got, want)
		Equal(t, strings.ContainsFunc(shown, text.Invisible), false)
	})
}

func TestWords(t *testing.T) {
	Equal(t, text.Words("getHTTPLog_v2 sign-In Größe"), []string{"get", "http", "log", "v", "2", "sign", "in", "größe"})
}
