package sitecheck

import (
	"context"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// Live adds to a report what only the running site can show: how it serves the
// manifest, its AURA-State, and whether the reads that need no arguments answer.
// b is a bridge to that one site. It returns how many reads it sent.
func (s *Subject) Live(ctx context.Context, b *bridge.Bridge, report *aura.Report) (sent int, err error) {
	c := liveCheck{manifest: s.Manifest()}
	if c.manifest == nil {
		return 0, nil
	}
	if header := s.document.Header; header != nil {
		c.checkHeaders(header)
		c.checkState("", "the manifest's response", header.Get(aura.StateHeader))
	}
	info, err := b.Inspect(ctx, "")
	if err != nil {
		return 0, err
	}
	reads := map[string]bool{}
	for _, t := range info.Tools {
		reads[t.ID] = *t.Tool.Annotations.ReadOnlyHint
	}
	for _, capability := range c.manifest.Capabilities {
		if reads[capability.ID] && ctx.Err() == nil && c.checkRead(capability, b.Call(ctx, bridge.Call{Capability: capability.ID})) {
			sent++
		}
	}
	if !c.sawState {
		c.warn("", "Send it with each response, so that agents see only what they can use.", "no response had an AURA-State header")
	}
	if info.Trouble != "" {
		c.warn("", "Reads on other origins are tried only for a configured site with api_origins.",
			"not everything was tried: %s", info.Trouble)
	}

	var pointers []string
	for _, f := range slices.Concat(c.Errors, c.Warnings) {
		pointers = append(pointers, f.Pointer)
	}
	lines := jsondoc.Lines(s.document.Data, pointers)
	locate := func(all *[]aura.Finding, more []aura.Finding) {
		for _, f := range more {
			f.File = s.resolve("")
			f.Line = lines[f.Pointer]
			*all = append(*all, f)
		}
	}
	locate(&report.Errors, c.Errors)
	locate(&report.Warnings, c.Warnings)
	return sent, ctx.Err()
}

type liveCheck struct {
	aura.Report
	manifest           *aura.Manifest
	sawState, badState bool
}

func (c *liveCheck) warn(pointer, fix, format string, args ...any) {
	c.Warnings = append(c.Warnings, aura.Finding{Pointer: pointer, Message: fmt.Sprintf(format, args...), Fix: fix})
}

func (c *liveCheck) checkHeaders(header http.Header) {
	if mediaType, _, _ := mime.ParseMediaType(header.Get("Content-Type")); !strings.HasSuffix(mediaType, "json") {
		c.warn("", "Serve it as application/json.", "the manifest's Content-Type is %q", header.Get("Content-Type"))
	}
	cache := strings.ToLower(header.Get("Cache-Control"))
	if !strings.Contains(cache, "max-age") && header.Get("Etag") == "" {
		c.warn("", "Add Cache-Control: max-age=300, and an ETag.",
			"the manifest has neither a Cache-Control max-age nor an ETag, so agents cannot tell when it changes")
	}
	if strings.Contains(cache, "public") && header.Get(aura.StateHeader) != "" && header.Get("Vary") == "" {
		c.warn("", "Add Vary: Cookie, Authorization.",
			"the manifest is publicly cacheable and has an AURA-State, so a shared cache may give one user's state to another")
	}
}

// checkState reports the first flawed header, as the rest are likely the same.
func (c *liveCheck) checkState(pointer, where, header string) {
	if header == "" || c.badState {
		return
	}
	state, ok := c.manifest.ReadState(header)
	c.sawState = true
	c.badState = true
	switch {
	case !ok || c.manifest.Direct && state.Revision == "":
		c.warn(pointer, "Send the state's JSON in Base64, in the form of the manifest's version.",
			"the AURA-State of %s cannot be read", where)
	case c.manifest.Outdated(state):
		c.warn(pointer, "Build the header from the manifest that is published.",
			"the AURA-State of %s names a capability or a revision that the manifest does not have", where)
	default:
		c.badState = false
	}
}

// checkRead reports whether the read was sent.
func (c *liveCheck) checkRead(capability *aura.Capability, result *toolgen.Result) bool {
	c.checkState(capability.Pointer, capability.ID, result.State)
	call := fmt.Sprintf("%s (GET %s)", capability.ID, capability.Template)
	status := result.Status
	switch failure := result.Failure; {
	case failure == nil || failure.Code == toolgen.SignedOut || status == http.StatusForbidden:
	case failure.Code == toolgen.InvalidArguments:
		return false // it needs arguments
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status >= http.StatusInternalServerError:
		c.Errors = append(c.Errors, aura.Finding{Pointer: capability.Pointer,
			Message: fmt.Sprintf("%s answered %d", call, status), Fix: "Correct the URL, or mend the endpoint."})
	case failure.Code == toolgen.Unreachable:
		c.Errors = append(c.Errors, aura.Finding{Pointer: capability.Pointer,
			Message: fmt.Sprintf("%s got no answer: %s", call, failure.Message), Fix: "Mend the endpoint."})
	default:
		c.warn(capability.Pointer, "If it needs arguments, mark them as required.",
			"%s, sent with no arguments, failed: %s", call, failure.Message)
	}
	return true
}
