// Package media tells what kind of thing a body is, and decodes text.
package media

import (
	"bytes"
	"cmp"
	"mime"
	"net/http"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// Kind is how a body can be shown to a model.
type Kind int

// The kinds of body.
const (
	Other Kind = iota
	Text
	Image // PNG, JPEG, GIF or WebP. Model APIs refuse any other.
)

// headBytes is how much of a body tells its kind.
const headBytes = 512

// Of gives a body's media type and kind, from its Content-Type and its first 512 bytes. For an image, the bytes decide.
func Of(contentType string, head []byte) (mediaType string, kind Kind) {
	if contentType == "application/json" {
		return contentType, Text
	}
	mediaType, params, _ := mime.ParseMediaType(contentType)
	mediaType = text.Prefix(mediaType, 100)
	if isText(mediaType) {
		return mediaType, Text
	}
	sniffed, _, _ := strings.Cut(http.DetectContentType(head), ";")
	switch group, _, _ := strings.Cut(mediaType, "/"); {
	case isImage(sniffed):
		return sniffed, Image
	case mediaType == "" || isImage(mediaType): // such as an error page in place of the image
		if isText(sniffed) {
			return sniffed, Text
		}
		return sniffed, Other
	case group != "application" || mediaType == "application/octet-stream" || mediaType == "application/pdf":
	case isText(sniffed) && (params["charset"] != "" || startsAsUTF8(head)): // YAML, SQL and their like have too many names to list
		return mediaType, Text
	}
	return mediaType, Other
}

func isText(mediaType string) bool {
	return strings.HasPrefix(mediaType, "text/") || strings.HasSuffix(mediaType, "json") || strings.HasSuffix(mediaType, "xml")
}

func isImage(mediaType string) bool {
	return mediaType == "image/png" || mediaType == "image/jpeg" || mediaType == "image/gif" || mediaType == "image/webp"
}

// IsHTML reports whether a media type is that of a web page.
func IsHTML(mediaType string) bool {
	return mediaType == "text/html" || mediaType == "application/xhtml+xml"
}

func startsAsUTF8(body []byte) bool {
	head := body[:min(len(body), headBytes)]
	return len(bytes.ToValidUTF8(head, nil)) > len(head)-utf8.UTFMax // the last character may be cut
}

// A declaration that can be read as ASCII is not in UTF-16, whatever it says.
var xmlEncoding = regexp.MustCompile(`(?i)^<\?xml[^>]*\sencoding\s*=\s*["'](?:utf-?16|([\w.:-]+))`)

// Decode turns text into UTF-8, by its byte order mark, its Content-Type, or its own <meta> or XML declaration.
// Text with none of those is taken for UTF-8, and is returned as it is.
func Decode(contentType, mediaType string, body []byte) []byte {
	declared := declaredEncoding(contentType, mediaType, body)
	if declared == nil && !bytes.HasPrefix(body, []byte("\xff\xfe")) && !bytes.HasPrefix(body, []byte("\xfe\xff")) {
		return bytes.TrimPrefix(body, []byte("\ufeff"))
	}
	const mostGrowth = 3
	decoder := unicode.BOMOverride(cmp.Or(declared, encoding.Nop).NewDecoder())
	decoded, _, _ := transform.Append(decoder, make([]byte, 0, mostGrowth*len(body)), body) // bad bytes become U+FFFD
	return decoded
}

// declaredEncoding returns nil for UTF-8.
func declaredEncoding(contentType, mediaType string, body []byte) (declared encoding.Encoding) {
	var name string
	if contentType != mediaType {
		_, params, _ := mime.ParseMediaType(contentType)
		declared, name = charset.Lookup(params["charset"])
	}
	if declared == nil && bytes.HasPrefix(body, []byte("<?xml")) {
		if match := xmlEncoding.FindSubmatch(body[:min(len(body), headBytes)]); match != nil {
			declared, name = charset.Lookup(string(match[1]))
		}
	}
	if declared == nil && IsHTML(mediaType) {
		declared, name, _ = charset.DetermineEncoding(body, "")
		if name == "windows-1252" && utf8.Valid(body) {
			return nil // that is the library's default, for a page whose first kilobyte is ASCII
		}
	}
	if name == "utf-8" {
		return nil
	}
	return declared
}
