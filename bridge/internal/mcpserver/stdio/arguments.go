package stdio

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// largeCall is the size from which mcp-go's copy of the arguments, which the bridge never reads, costs real time and memory.
const largeCall = 64 << 10

// pastFloat finds what may be a number that no float64 holds, which mcp-go refuses.
var pastFloat = regexp.MustCompile(`[0-9][eE]\+?[0-9]{3}`)

// quoteHardArguments turns the arguments of a tools/call into a JSON string, if mcp-go
// would refuse them or decode them at great cost. The bridge reads a string as its content.
func quoteHardArguments(line []byte) []byte {
	if len(line) < largeCall && !pastFloat.Match(line) {
		return line
	}
	d := jsontext.NewDecoder(bytes.NewBuffer(line), jsondoc.Lenient)
	for {
		if _, err := d.ReadToken(); err != nil {
			return line
		}
		if d.StackDepth() == 2 && d.PeekKind() == '{' && d.StackPointer() == "/params/arguments" {
			arguments, err := d.ReadValue()
			if err != nil {
				return line
			}
			end := int(d.InputOffset())
			return slices.Concat(line[:end-len(arguments)], jsondoc.AppendString(nil, []byte(arguments)), line[end:])
		}
	}
}
