package files

import (
	"cmp"
	"mime"
	"net/http"
	"net/url"
	"path"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/aura-mcp/aura-mcp/internal/base/header"
)

const maxStemBytes, maxExtensionBytes = 120, 16

// Suggested returns the name that a reply gives its body: the one in Content-Disposition, or else the end of its URL.
func Suggested(headers http.Header, from *url.URL) string {
	parameters := header.Parameters(headers.Get("Content-Disposition"))
	name := cmp.Or(extendedValue(parameters["filename*"]), parameters["filename"], from.Path)
	return path.Base(strings.ReplaceAll(name, `\`, "/"))
}

// extendedValue reads a value in UTF-8 as RFC 8187 writes it, and returns "" for any other.
func extendedValue(written string) string {
	parts := strings.SplitN(written, "'", 3)
	if len(parts) < 3 || !strings.EqualFold(parts[0], "utf-8") {
		return ""
	}
	value, _ := url.PathUnescape(parts[2])
	return value
}

// SafeName makes a plain name out of one that a site chose. It is never hidden, and never reads as a flag.
func SafeName(name, mediaType string) string {
	name = strings.Trim(strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) || strings.ContainsRune(" .-+,", r) {
			return r
		}
		return '_'
	}, name), " .-_")
	extension := path.Ext(name)
	if len(extension) > maxExtensionBytes {
		extension = ""
	}
	stem := cmp.Or(strings.TrimSuffix(name, extension), "download")
	if !filepath.IsLocal(stem + extension) { // a device on Windows, such as NUL
		stem = "_" + stem
	}
	if kinds, _ := mime.ExtensionsByType(mediaType); extension == "" && mediaType != "application/octet-stream" {
		for _, kind := range kinds {
			if extension == "" || strings.HasSuffix(mediaType, "/"+kind[1:]) {
				extension = kind
			}
		}
	}
	return strings.ToValidUTF8(stem[:min(len(stem), maxStemBytes)], "") + extension
}
