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
)

const maxStemBytes, maxExtensionBytes = 120, 16

// Suggested returns the name that a reply gives its body: the one in Content-Disposition, or else the end of its URL.
func Suggested(header http.Header, from *url.URL) string {
	_, params, _ := mime.ParseMediaType(header.Get("Content-Disposition"))
	return path.Base(strings.ReplaceAll(cmp.Or(params["filename"], from.Path), `\`, "/"))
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
