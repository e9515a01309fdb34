package call

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"

	"github.com/aura-mcp/aura-mcp/internal/base/files"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// maxUploads bounds the files that one batch holds open.
const maxUploads = 100

// folder is where the user's files for the site are, or empty. Only the owner has one: users of a server would share it.
func (c *call) folder(user string) files.Folder {
	if user != "" {
		return ""
	}
	return files.Folder(c.Site.Config.Files)
}

func (b *batch) checkFileCount() error {
	n := 0
	for _, c := range b.calls {
		n += len(c.request.Files)
	}
	if n > maxUploads {
		return toolgen.Fail(toolgen.TooLarge, "The call names %d files, more than the limit of %d. Nothing was sent.", n, maxUploads)
	}
	return nil
}

// openUploads opens the files that the request names. The same open files are checked, hashed for consent, and sent.
func (c *call) openUploads(ctx context.Context, folder files.Folder) error {
	var total int64
	for _, file := range c.request.Files {
		name := text.Line(file.Path, 200)
		if folder == "" {
			return toolgen.Fail(toolgen.NotAllowed, "%q cannot be sent by its path, as %s has no files folder. Nothing was sent. "+
				"Give the file as {name, text} or {name, base64}.", name, c.Site.Name)
		}
		upload, err := folder.Open(file.Path)
		if err == nil {
			c.opened = append(c.opened, upload)
			c.request.Uploads = append(c.request.Uploads, upload.SectionReader)
			total += upload.Size()
			if total > upstream.MaxTransferBytes {
				return toolgen.Fail(toolgen.TooLarge, "%q takes the call's files past the limit of %d GiB. Nothing was sent.",
					name, upstream.MaxTransferBytes>>30)
			}
			err = c.checkUpload(ctx, upload)
		}
		if err != nil {
			return toolgen.Fail(toolgen.InvalidArguments, "%q cannot be sent: %s. Nothing was sent.", name, text.Line(err.Error(), 500))
		}
	}
	return nil
}

// checkUpload reads a file once, for a mask that a model may have written into it and for its digest.
func (c *call) checkUpload(ctx context.Context, upload files.Upload) error {
	content := io.Reader(io.NewSectionReader(upload, 0, upload.Size()))
	digest := sha256.New()
	if c.request.Tool.NeedsConsent {
		content = io.TeeReader(content, digest)
	}
	err := files.Scan(ctx, content, upload.Size(), func(part []byte) error {
		if !c.request.Tool.ReadOnly() && secret.HoldsMask(part) {
			return errMasked
		}
		return nil
	})
	if c.request.Tool.NeedsConsent {
		c.request.Digests = append(c.request.Digests, hex.EncodeToString(digest.Sum(nil)))
	}
	return err
}

var errMasked = errors.New("it holds " + secret.InReply + ", the mask of a secret, which the site would store in the secret's place")

// describeUpload stands for a file's content in a request that is shown.
func describeUpload(path string, content *io.SectionReader) string {
	return fmt.Sprintf("the file %q, %d bytes", path, content.Size())
}
