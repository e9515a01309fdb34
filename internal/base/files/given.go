package files

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"mime"
	"path"
	"strings"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// Given is a file that an argument gives. It has Data or a Path.
type Given struct {
	Name string
	Data []byte
	Path string
}

// ReadGiven reads {name, text}, {name, base64}, {path} or plain text. It returns nil for any other value.
func ReadGiven(value any) (*Given, error) {
	if content, ok := value.(string); ok {
		return &Given{Data: []byte(content)}, nil
	}
	object := jsondoc.AsObject(value)
	if object == nil {
		return nil, nil
	}
	var contents []string
	for key, member := range object.All() {
		switch _, isText := member.(string); {
		case member == nil || key == "name":
		case !isText || key != "text" && key != "base64" && key != "path":
			return nil, nil
		case member != "":
			contents = append(contents, key)
		}
	}
	f := &Given{Name: object.Text("name"), Data: []byte(object.Text("text")), Path: object.Text("path")}
	var err error
	switch {
	case len(contents) > 1:
		return nil, fmt.Errorf("has %s; a file takes only one of them", strings.Join(contents, " and "))
	case f.Path != "":
		f.Name = cmp.Or(f.Name, f.Path[strings.LastIndexAny(f.Path, `/\`)+1:])
	case object.Text("base64") != "":
		if f.Data, err = DecodeBase64(object.Text("base64")); err != nil {
			return nil, fmt.Errorf("has base64 that cannot be decoded: %w", err)
		}
	case contents == nil && object.Get("text") != "" && object.Get("base64") != "": // not even an empty file
		return nil, errors.New("needs one of text, base64 and path")
	}
	if strings.ContainsFunc(f.Name, func(r rune) bool { return r < ' ' || r == 0x7f }) {
		return nil, errors.New("has a name with a line break or control character")
	}
	return f, nil
}

// DecodeBase64 reads Base64 or Base64URL, padded or not.
func DecodeBase64(encoded string) ([]byte, error) {
	encoding := base64.RawStdEncoding
	if strings.ContainsAny(encoded, "-_") {
		encoding = base64.RawURLEncoding
	}
	return encoding.DecodeString(strings.TrimRight(encoded, "=\r\n"))
}

// ContentType goes by the file's name.
func (f *Given) ContentType() string {
	return cmp.Or(mime.TypeByExtension(path.Ext(f.Name)), "application/octet-stream")
}
