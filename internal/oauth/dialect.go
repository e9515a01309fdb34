package oauth

import (
	"bytes"
	"io"
	"net/http"
	"path"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// dialect carries token requests. It asks for JSON, and moves a token from where the server puts it to where RFC 6749 does.
type dialect struct {
	transport    http.RoundTripper
	tokenPointer string
}

func (d dialect) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Accept", "application/json")
	response, err := d.transport.RoundTrip(r)
	if err != nil || d.tokenPointer == "" {
		return response, err
	}
	defer func(body io.Closer) { _ = body.Close() }(response.Body)
	body, err := io.ReadAll(io.LimitReader(response.Body, maxDocumentBytes))
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(lift(body, d.tokenPointer)))
	return response, nil
}

// lift makes a reply of the token at a pointer, and of what is beside it. It returns any other reply, such as a refresh's, as it is.
func lift(body []byte, pointer string) []byte {
	reply, _ := jsondoc.Compact(body)
	token, found := reply.Find(pointer)
	if !found {
		return body
	}
	lifted := jsondoc.NewObject("access_token", token)
	for _, name := range []string{"refresh_token", "expires_in"} {
		if value, found := reply.Find(path.Join(path.Dir(pointer), name)); found {
			lifted.Set(name, value)
		}
	}
	return jsondoc.Marshal(lifted)
}
