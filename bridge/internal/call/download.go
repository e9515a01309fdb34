package call

import (
	"context"
	"errors"
	"io"

	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/files"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/media"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

var errHoldsSecret = errors.New("it holds a credential")

// download takes a successful reply's body to the caller's Output, or else to the site's folder.
type download struct {
	to    io.Writer
	draft *files.Draft // nil for Output
	// mediaType and kind are those of the reply, once it has begun.
	mediaType string
	kind      media.Kind
	// savesImages is set if the result can have none attached.
	savesImages bool
}

// newDownload returns nil if the call's reply is not to be saved as it came.
func (c *call) newDownload(folder files.Folder) *download {
	switch t := c.request.Tool; {
	case t.Role != site.NoRole || t.Capability.Credentials != nil: // its tokens must be taken out
		return nil
	case c.request.IsGraphQL(), t.IsPageTool() && !t.ReadOnly() && c.Output != nil: // only its body says whether it is a success
		return nil
	case c.Output != nil && !c.narrows():
		return &download{to: c.Output}
	case c.Output == nil && folder != "" && c.Pages <= 1:
		draft := folder.NewDraft()
		return &download{to: draft, draft: draft, savesImages: c.Each != nil}
	}
	return nil
}

// choose is an [upstream.SaveFunc].
func (d *download) choose(reply *upstream.Reply, head []byte) io.Writer {
	d.mediaType, d.kind = media.Of(reply.Header.Get("Content-Type"), head)
	if reply.Status/100 != 2 || d.draft != nil && d.kind == media.Text {
		return nil
	}
	return d.to
}

// finish puts the body of a success in its place, and the file in the result.
func (d *download) finish(ctx context.Context, x *auth.Exchange) (err error) {
	result, reply := x.Result, x.Reply
	shown := result.Media == nil && !reply.Saved || result.Media != nil && d.kind == media.Image && !d.savesImages
	if d.draft != nil && shown {
		return nil
	}
	file := &toolgen.File{Bytes: reply.Size, Type: x.Secrets.Text(d.mediaType)}
	if !reply.Saved {
		_, err = d.to.Write(reply.Body)
	}
	if err == nil && d.draft != nil {
		file.Path, err = d.keep(ctx, x)
	}
	if err == nil {
		result.File = file
		result.Media = nil
		result.MediaType = ""
	}
	return err
}

// keep names the draft, unless it holds a credential: a model that has a file tool would read that there.
func (d *download) keep(ctx context.Context, x *auth.Exchange) (path string, err error) {
	err = files.Scan(ctx, d.draft.Content(), x.Reply.Size, func(part []byte) error {
		if x.Secrets.In(part) {
			return errHoldsSecret
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return d.draft.Keep(files.SafeName(x.Secrets.Text(files.Suggested(x.Reply.Header, x.Reply.URL)), d.mediaType))
}

func (d *download) close() {
	if d != nil && d.draft != nil {
		d.draft.Close()
	}
}

// writeData gives Output a result that is not the body as it came: its JSON, or its text.
func (c *call) writeData() error {
	result := c.answer.Result
	body, mediaType := result.Media, result.MediaType
	if part, ok := jsondoc.Raw(result.Data).Find(c.Window.Pointer); result.Data != nil && ok {
		body = []byte(part.Text())
		mediaType = "application/json"
		if part[0] == '"' {
			mediaType = "text/plain"
		}
	}
	_, err := c.Output.Write(body)
	if err == nil {
		result.File = &toolgen.File{Bytes: int64(len(body)), Type: mediaType}
		result.Media = nil
		result.MediaType = ""
	}
	return err
}

// deliver narrows the result, and saves what is to be saved.
func (c *call) deliver(ctx context.Context, user string) {
	x := c.answer.Exchange
	if x.Reply != nil && x.Reply.Cut != "" {
		x.Result.AddNote("The reply is a stream that had not ended at " + x.Reply.Cut + ", so it was cut. These are the rows that came.")
	}
	if failure := x.Result.Failure; failure != nil && failure.Code == toolgen.TooLarge &&
		x.Result.Status/100 == 2 && user == "" && c.download == nil {
		if _, kind := media.Of(x.Reply.Header.Get("Content-Type"), x.Reply.Body); kind != media.Text {
			x.Result.AddNote("With a files folder in the site's config, such a reply is saved there.")
		}
	}
	c.narrow()
	var err error
	switch {
	case x.Result.Failure != nil:
	case c.download != nil:
		err = c.download.finish(ctx, x)
	case c.Output != nil:
		err = c.writeData()
	}
	if err != nil {
		x.Result.Failure = toolgen.Fail(toolgen.SiteError, "%s answered %d, and its reply was not saved: %s. The call itself was made.",
			c.Site.Name, x.Reply.Status, x.Secrets.Text(text.Line(err.Error(), 300)))
	}
}
