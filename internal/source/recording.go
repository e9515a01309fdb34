package source

import (
	"bufio"
	"errors"
	"io"
	"os"

	"github.com/aura-mcp/aura-mcp/internal/har"
)

// recording is a format that is read as a stream, and so is in no list. Its document has a visit in place of its bytes.
var recording = &Format{Name: "a recording", key: "har"}

var errRecordingServed = errors.New("it is a recording, which holds your secrets; give it to `aura-mcp add URL --manifest`, " +
	"which keeps only what is learnt from it")

// IsRecording reports whether the document was learnt from a visit.
func (d *Document) IsRecording() bool { return d.Format == recording }

// readStream reads a document from a stream, at the place of a file or of standard input.
func readStream(d *Document, r io.Reader) (*Document, error) {
	const enough = 1 << 10
	buffered := bufio.NewReaderSize(r, enough)
	start, _ := buffered.Peek(enough) // a fault comes again with the next read
	if !har.Claims(start) {
		data, err := readBounded(buffered)
		return newDocument(d.client, d.place, d.Source, data), err
	}
	if d.place.served {
		return d, errRecordingServed
	}
	if file, ok := r.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Size() > har.MaxBytes {
			return d, har.ErrTooLarge
		}
	}
	var err error
	d.Format = recording
	d.visit, err = har.Read(buffered)
	return d, err
}

func readFile(d *Document) (*Document, error) {
	file, err := os.Open(d.Source)
	if err != nil {
		return d, err
	}
	defer func() { _ = file.Close() }() // it was only read
	return readStream(d, file)
}
