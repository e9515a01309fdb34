package upstream

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"

	"github.com/aura-mcp/aura-mcp/internal/base/progress"
)

const (
	// MaxTransferBytes bounds the files of one request, and a reply that is saved.
	MaxTransferBytes = 1 << 30
	// spillBytes is the largest reply that stays in memory when it could be saved. An image of this size can still be shown.
	spillBytes = 4 << 20
	// sniffBytes is what http.DetectContentType looks at.
	sniffBytes = 512
	// copyBytes is small because net/http fills the buffer before it returns part of a chunk, which on a slow link looks like a stall.
	copyBytes = 32 << 10
)

// ErrSave marks a reply that came, and could not be written where [Call.Save] said.
var ErrSave = errors.New("it could not be saved")

// ErrChanged marks a file that does not have its digest. Its last bytes are held back, so the site never gets a whole request.
var ErrChanged = errors.New("a file changed while it was sent")

// verified reads a file that must have a digest.
type verified struct {
	file   io.Reader
	left   int64
	digest hash.Hash
	want   string
}

func (v *verified) Read(p []byte) (int, error) {
	n, err := v.file.Read(p)
	v.digest.Write(p[:n])
	v.left -= int64(n)
	if v.left > 0 && !errors.Is(err, io.EOF) {
		return n, err
	}
	if hex.EncodeToString(v.digest.Sum(nil)) != v.want {
		return 0, ErrChanged
	}
	return n, err
}

// moving is a transfer. Each read that gets somewhere restarts the timer, so that only a stall ends it.
type moving struct {
	io.Reader
	timer *timer
	meter *progress.Meter
}

func (m moving) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	if n > 0 {
		m.timer.restart()
		m.meter.Add(n)
	}
	return n, err
}

// bodySize is the length of a call's body, with its files.
func (call *Call) bodySize() int64 {
	size := int64(len(call.Request.Body))
	for _, file := range call.Files {
		size += file.Size()
	}
	return size
}

// body reads a call's body from its start, with each file in its place.
func (call *Call) body() io.Reader {
	var parts []io.Reader
	data, done := call.Request.Body, 0
	for i, file := range call.Files {
		at := call.Request.Files[i].Offset
		content := io.Reader(io.NewSectionReader(file, 0, file.Size()))
		if call.Digests != nil {
			content = &verified{content, file.Size(), sha256.New(), call.Digests[i]}
		}
		parts = append(parts, bytes.NewReader(data[done:at]), content)
		done = at
	}
	if parts == nil {
		return bytes.NewReader(data) // which the transport sends in one packet with the headers
	}
	return io.MultiReader(append(parts, bytes.NewReader(data[done:]))...)
}

// startSave returns the writer that choose gives for a response. If there is one, the body is from then on read as a transfer.
func (r *Reply) startSave(ctx context.Context, response *http.Response, choose SaveFunc, t *timer) io.Writer {
	buffered := bufio.NewReader(response.Body)
	response.Body = readCloser{buffered, response.Body}
	head, _ := buffered.Peek(sniffBytes) // the next read fails in the same way
	w := choose(r, head)
	r.transfer = w != nil
	if r.transfer {
		response.Body = readCloser{moving{buffered, t, progress.NewMeter(ctx, "Downloading", response.ContentLength)}, response.Body}
	}
	return w
}

// save streams a body to w, after the start of it that has been read.
func (r *Reply) save(w io.Writer, start []byte, response *http.Response, t *timer) error {
	r.Saved = true
	if response.ContentLength > MaxTransferBytes {
		return tooLarge(MaxTransferBytes)
	}
	body := io.MultiReader(bytes.NewReader(start), response.Body)
	for buffer := make([]byte, copyBytes); ; {
		n, err := body.Read(buffer)
		r.Size += int64(n)
		if r.Size > MaxTransferBytes {
			return tooLarge(MaxTransferBytes)
		}
		t.pause() // a slow disk or pipe is no fault of the site's
		if _, err := w.Write(buffer[:n]); err != nil {
			return fmt.Errorf("%w: %w", ErrSave, err)
		}
		t.restart()
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
}
