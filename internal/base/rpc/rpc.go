// Package rpc prepares a JSON-RPC message for mcp-go, on any transport.
package rpc

import (
	"slices"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

const (
	// largeCall is the size from which mcp-go's copy of the arguments, which is never read, costs real time and memory.
	largeCall = 64 << 10
	// deepCall is well short of the nesting at which mcp-go cannot read a message, not even its id.
	deepCall = 5000
)

// QuoteHardArguments turns the arguments of a call into a JSON string, if mcp-go would refuse them or decode them at
// great cost. The tool's handler reads a string as its content. Of arguments past limit, only enough is kept to be refused.
func QuoteHardArguments(message []byte, limit int) []byte {
	if !isHard(message) {
		return message
	}
	start, end, ok := jsondoc.ObjectAt(message, "/params/arguments")
	if !ok {
		return message
	}
	return slices.Concat(message[:start], jsondoc.Quote(message[start:min(end, start+limit+1)]), message[end:])
}

func isHard(message []byte) bool {
	return len(message) >= largeCall || jsondoc.MayOverflowFloat(message) ||
		len(message) >= deepCall && jsondoc.DeeperThan(message, deepCall)
}
