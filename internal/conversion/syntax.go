package conversion

import (
	"bytes"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Wrapping looks for a common cause why a file does not parse, and returns nil if it finds none:
// the file was copied from Markdown with its fence, or is JSON with comments.
func Wrapping(file string, data []byte) *Error {
	number := 0
	for line := range bytes.Lines(bytes.TrimPrefix(data, []byte("\ufeff"))) {
		number++
		switch start := bytes.TrimSpace(line); {
		case bytes.HasPrefix(line, []byte("```")), bytes.HasPrefix(line, []byte("~~~")):
			return &Error{file, number, "the document is inside a Markdown code fence; remove the fence, and any text around it"}
		case bytes.HasPrefix(line, []byte("//")), bytes.HasPrefix(line, []byte("/*")):
			return &Error{file, number, "broken JSON: it has a comment, which JSON does not allow; remove it"}
		case bytes.HasPrefix(start, []byte("{")):
			return nil
		}
	}
	return nil
}

// UTF8 returns a file's text without a byte order mark. Some shells write UTF-16.
func UTF8(data []byte) []byte {
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data) // a parser reports a bad character
	return data
}
