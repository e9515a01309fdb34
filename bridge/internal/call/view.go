package call

import (
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/shape"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// narrows reports whether the caller asked for anything but the reply as it came.
func (r *Request) narrows() bool {
	return r.Pages > 1 || r.Window.Pointer != "" || len(r.View.Where) > 0 || len(r.View.Fields) > 0 || r.View.Markdown
}

// narrow applies the caller's view to the result, which is masked, and then what the config sets and the caller has not.
func (c *call) narrow() {
	asked := c.View
	configured := shape.View{Markdown: c.request.Tool.Markdown && !c.View.Markdown}
	asked.Pointer = c.Window.Pointer
	if len(asked.Fields) == 0 {
		configured.Fields = c.request.Tool.Fields
	}
	result := c.answer.Result
	for i, view := range []shape.View{asked, configured} {
		if result.Failure != nil || result.Data == nil {
			return
		}
		data, note, err := view.Apply(jsondoc.Raw(result.Data))
		if err != nil {
			result.Data = nil
			result.Failure = toolgen.Fail(toolgen.TooLarge, "%v", err)
			return
		}
		if _, kept := data.Find(asked.Pointer); i > 0 && !kept { // the caller points at what the config leaves out
			return
		}
		if view.Markdown { // a secret may have been split by tags, or spelled in entities
			data = c.answer.Secrets.JSON(data)
		}
		result.Data = []byte(data)
		result.AddNote(note)
	}
}
