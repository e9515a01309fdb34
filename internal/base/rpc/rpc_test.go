package rpc_test

import (
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/internal/base/rpc"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestOnlyHardArgumentsAreQuoted(t *testing.T) {
	const limit = 100_000
	call := func(arguments string) string {
		return `{"params": {"_meta":{"arguments":{}}, "arguments" : ` + arguments + `,"name":"x"},"id":1}`
	}
	quoted := func(arguments string) string { return string(rpc.QuoteHardArguments([]byte(call(arguments)), limit)) }
	for _, easy := range []string{`{"n":1e99,"s":"e400"}`, `"1e400"`} {
		Equal(t, quoted(easy), call(easy))
	}
	for _, hard := range []string{`{"n":1E+400, "s":"\"}"}`, `{"n":` + strings.Repeat("9", 400) + `}`,
		`{"v":` + strings.Repeat("[", 10_001) + strings.Repeat("]", 10_001) + `}`, `{"s":"` + strings.Repeat("x", 70_000) + `"}`} {
		Equal(t, quoted(hard), call(Quote(hard)))
	}
	huge := `{"s":"` + strings.Repeat("x", 2*limit) + `"}`
	Equal(t, quoted(huge), call(Quote(huge[:limit+1])))
}
