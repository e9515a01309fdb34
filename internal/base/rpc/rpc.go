// Package rpc prepares a JSON-RPC message for mcp-go, on any transport.
package rpc

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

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
	if len(message) < largeCall && !mayPassFloat(message) &&
		(len(message) < deepCall || bytes.Count(message, []byte("["))+bytes.Count(message, []byte("{")) < deepCall) {
		return message
	}
	start := argumentsAt(message)
	if start < 0 {
		return message
	}
	end := objectEnd(message, start)
	if end < 0 {
		return message
	}
	return slices.Concat(message[:start], jsondoc.Quote(message[start:min(end, start+limit+1)]), message[end:])
}

// mayPassFloat finds what may be a number that no float64 holds: an exponent of three digits, or hundreds of digits.
func mayPassFloat(message []byte) bool {
	digits, inExponent := 0, false
	for _, c := range message {
		switch {
		case '0' <= c && c <= '9':
			if digits++; digits > 200 || inExponent && digits >= 3 {
				return true
			}
		case c == '+' && inExponent:
		default:
			digits, inExponent = 0, digits > 0 && (c == 'e' || c == 'E')
		}
	}
	return false
}

// argumentsAt returns the offset of the object at /params/arguments, or -1.
func argumentsAt(message []byte) int {
	d := jsontext.NewDecoder(bytes.NewBuffer(message), jsondoc.Lenient)
	for {
		if _, err := d.ReadToken(); err != nil {
			return -1
		}
		if _, read := d.StackIndex(d.StackDepth()); d.StackDepth() == 2 && read%2 == 1 && d.PeekKind() == '{' &&
			d.StackPointer() == "/params/arguments" {
			return int(d.InputOffset()) + bytes.IndexByte(message[d.InputOffset():], '{')
		}
	}
}

// objectEnd returns the offset past the object at start, or -1. Unlike a decoder, it takes any depth, and checks nothing.
func objectEnd(message []byte, start int) int {
	depth, inString := 0, false
	for at := start; at < len(message); at++ {
		switch c := message[at]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			at++
		case inString:
		case c == '{':
			depth++
		case c == '}':
			if depth--; depth == 0 {
				return at + 1
			}
		}
	}
	return -1
}
