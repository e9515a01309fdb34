package testkit

import (
	"encoding/json"
	"flag"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

var seed = sync.OnceFunc(func() {
	if f := flag.Lookup("rapid.seed"); f.Value.String() == "0" {
		_ = f.Value.Set("20261225")
	}
	_ = flag.Set("rapid.nofailfile", "true") // the seed is enough to see a failure again
})

// Property checks a property on the same inputs at each run. -rapid.seed picks
// others, and -rapid.checks more.
func Property(t *testing.T, holds func(t *rapid.T)) {
	t.Helper()
	seed()
	rapid.Check(t, holds)
}

// awkward is text that some layer is tempted to read as syntax, or to drop.
var awkward = []string{
	" ", "%", "%2F", "%2D", "%FF", "%41", "+", "&", "=", "?", "#", "/", "\\",
	".", "..", ",", ";", ":", "@", `"`, "'", "<", "{x}", "-", "~1",
	"\x00", "\t", "\r\n", "\x7f", "é", "ÿ", "þ", "한글", "😀", "\u2e2e", "\u2f2f", "\ufffd", "\u2028", "\u202e",
}

// AnyText draws valid UTF-8, rich in what is awkward.
var AnyText = rapid.Custom(func(t *rapid.T) string {
	return strings.Join(rapid.SliceOfN(rapid.OneOf(rapid.SampledFrom(awkward), rapid.StringN(0, 8, -1)), 0, 8).Draw(t, "parts"), "")
})

// AnyJSON draws a jsondoc tree that is at most depth levels deep.
func AnyJSON(depth int) *rapid.Generator[any] {
	number := rapid.StringMatching(`-?(0|[1-9][0-9]{0,20})(\.[0-9]{1,5})?([eE][-+]?[0-9]{1,2})?`)
	choices := []*rapid.Generator[any]{
		rapid.SampledFrom([]any{nil, true, false}), AnyText.AsAny(),
		rapid.Map(number, func(s string) any { return json.Number(s) }),
	}
	if depth == 0 {
		return rapid.OneOf(choices...)
	}
	values := rapid.SliceOfN(AnyJSON(depth-1), 0, 20/depth)
	object := rapid.Custom(func(t *rapid.T) any {
		o := new(jsondoc.Object)
		for _, value := range values.Draw(t, "values") {
			o.Set(AnyText.Draw(t, "name"), value)
		}
		return o
	})
	return rapid.OneOf(append([]*rapid.Generator[any]{object, values.AsAny()}, choices...)...)
}

// Quote writes text as a JSON string.
func Quote(text string) string { return string(jsondoc.Marshal(text)) }
