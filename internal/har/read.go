// Package har learns an AURA manifest from a visit to a site: the entries of a HAR recording, or of a live browser.
// It keeps the shapes of the calls, and none of their values. It does no I/O but read a stream.
package har

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
)

// MaxBytes is the size past which a recording is refused.
const MaxBytes = 512 << 20

// ErrTooLarge means that a recording passes [MaxBytes].
var ErrTooLarge = fmt.Errorf("the recording is larger than the limit of %d MiB; record a shorter visit", MaxBytes>>20)

// Entry is one request and its reply.
type Entry struct {
	// Kind is the browser's word for what asked, in lower case, such as "document" or "xhr". It may be missing.
	Kind        string
	Method, URL string
	Header      http.Header
	Body        string
	Status      int
	ReplyHeader http.Header
	Reply       string
}

// Claims reports whether the start of a file is that of a recording.
func Claims(start []byte) bool {
	for first := range jsondoc.TopNames(bytes.TrimSpace(conversion.UTF8(start))) {
		return first == "log"
	}
	return false
}

// Read learns from a recording, an entry at a time.
func Read(r io.Reader) (*Visit, error) {
	limited := &io.LimitedReader{R: r, N: MaxBytes + 1}
	decoder := jsontext.NewDecoder(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)), jsondoc.Lenient)
	visit := NewVisit(nil)
	err := readEntries(decoder, visit)
	switch {
	case limited.N == 0:
		return nil, ErrTooLarge
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("the recording is cut short; save it again")
	case err != nil: // the decoder's own message may quote what was recorded
		return nil, fmt.Errorf("it is not a HAR recording: it is broken near byte %d", decoder.InputOffset())
	}
	return visit, nil
}

func readEntries(decoder *jsontext.Decoder, visit *Visit) error {
	for _, name := range []string{"log", "entries"} {
		if err := enter(decoder, name); err != nil {
			return err
		}
	}
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	for decoder.PeekKind() != ']' {
		var saved savedEntry
		if err := jsonv2.UnmarshalDecode(decoder, &saved); err != nil {
			return err
		}
		visit.Add(saved.entry())
	}
	return nil
}

// enter reads an object up to the value of one member.
func enter(decoder *jsontext.Decoder, name string) error {
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	for {
		token, err := decoder.ReadToken()
		if err != nil || token.Kind() == '"' && token.String() == name {
			return err
		}
		if err := decoder.SkipValue(); err != nil {
			return err
		}
	}
}

type pair struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type savedEntry struct {
	Kind    string `json:"_resourceType"`
	Request struct {
		Method   string `json:"method"`
		URL      string `json:"url"`
		Headers  []pair `json:"headers"`
		PostData struct {
			MimeType string `json:"mimeType"`
			Text     string `json:"text"`
			Params   []pair `json:"params"`
		} `json:"postData"`
	} `json:"request"`
	Response struct {
		Status  int    `json:"status"`
		Headers []pair `json:"headers"`
		Content struct {
			MimeType string `json:"mimeType"`
			Text     string `json:"text"`
			Encoding string `json:"encoding"`
		} `json:"content"`
	} `json:"response"`
}

func (s *savedEntry) entry() Entry {
	sent, got := s.Request.PostData, s.Response.Content
	e := Entry{
		Kind: strings.ToLower(s.Kind), Method: s.Request.Method, URL: s.Request.URL, Status: s.Response.Status,
		Header: headerOf(s.Request.Headers, sent.MimeType), Body: sent.Text,
		ReplyHeader: headerOf(s.Response.Headers, got.MimeType), Reply: got.Text,
	}
	if e.Body == "" && sent.Params != nil { // HAR lets a form be saved as its fields alone
		fields := url.Values{}
		for _, p := range sent.Params {
			fields.Add(p.Name, p.Value)
		}
		e.Body = fields.Encode()
	}
	if got.Encoding == "base64" && strings.Contains(got.MimeType, "json") {
		plain, _ := base64.StdEncoding.DecodeString(got.Text) // without it, only less is learnt
		e.Reply = string(plain)
	}
	return e
}

func headerOf(pairs []pair, contentType string) http.Header {
	header := make(http.Header, len(pairs))
	for _, p := range pairs {
		header.Add(p.Name, p.Value)
	}
	if header.Get("Content-Type") == "" {
		header.Set("Content-Type", contentType)
	}
	return header
}
