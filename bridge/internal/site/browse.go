package site

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/glob"
)

// The ids of the capabilities that browse gives a site.
const (
	openID    = "open"
	submitID  = "submit"
	requestID = "request"
)

// pageCapabilities have no template that is used: each call names its own path.
var pageCapabilities = []*aura.Capability{
	{
		ID: openID, Method: http.MethodGet, Template: "{+path}",
		Description: "Open a page of the site. Gives its text and links as Markdown, and its forms for submit. " +
			"JSON and text come as they are.",
		Parameters: []byte(`{"type":"object","properties":{
			"path":{"type":"string","description":"From the origin, as the links have it. The default is the front page."},
			"all_links":{"type":"boolean","description":"Give all of the navigation around the page."}}}`),
	},
	{
		ID: submitID, Method: http.MethodPost, Template: "{+form}",
		Description: "Submit a form that open gave. Fields that you leave out keep their values. Gives the page that it leads to.",
		Parameters: []byte(`{"type":"object","required":["form"],"properties":{
			"form":{"type":"string","description":"The form's id."},
			"values":{"type":"object","additionalProperties":true,"description":` +
			`"By field name. An option goes by value or label, checkboxes as a list, ` +
			`and a file as {name, text}, {name, base64} or {path}."},
			"button":{"type":"string","description":"Its label. The default is the first."}}}`),
	},
	{
		ID: requestID, Method: http.MethodPost, Template: "{+path}",
		Description: "Send a request to the site. It is for an API that you know, or a page that open refuses.",
		Parameters: []byte(`{"type":"object","required":["method","path"],"properties":{
			"method":{"type":"string","enum":["GET","POST","PUT","PATCH","DELETE"]},
			"path":{"type":"string","description":"From the origin, with any query."},
			"json":{"description":"A JSON body."},
			"form":{"type":"object","additionalProperties":true,"description":"A form's fields, in place of json."}}}`),
	},
}

// IsPageTool reports whether the tool is one of the three that browse gives.
func (t *Tool) IsPageTool() bool { return slices.Contains(pageCapabilities, t.Capability) }

// Submits reports whether the tool is browse's submit.
func (t *Tool) Submits() bool { return t.IsPageTool() && t.ID() == submitID }

// MayRead reports whether some call of the tool is a read.
func (t *Tool) MayRead() bool { return t.ReadOnly() || t.Submits() }

// pageEffect is that of a page tool's usual call. Only submit and request go by what they are given too.
func (s *Site) pageEffect(id, configured string) effect {
	confirmed := configured == effectDestructive || glob.MatchAny(s.Config.Confirm, id)
	if id == openID {
		return effect{reads: true, retried: true, needsConsent: confirmed}
	}
	return effect{needsConsent: confirmed || configured != effectWrite}
}

// withEffect returns the tool as it is for one call. It is never listed.
func (t *Tool) withEffect(e effect) *Tool {
	own := *t
	own.setEffect(e)
	return &own
}

// checkBrowse refuses an effect that would let a whole site be written to unasked.
func (c *Config) checkBrowse() error {
	for _, override := range c.Capabilities {
		if c.Browse && override.Effect == effectRead && (override.Match == submitID || override.Match == requestID) {
			return fmt.Errorf("capabilities: %s can change anything, so its effect cannot be read", override.Match)
		}
	}
	return nil
}

// capabilitiesOf returns those of a manifest and, with browse, its three. They take the place of any with their ids.
func (c *Catalog) capabilitiesOf(m *aura.Manifest) []*aura.Capability {
	if !c.Site.Config.Browse {
		return m.Capabilities
	}
	var all []*aura.Capability
	for _, own := range m.Capabilities {
		c.reserve(own)
		if own.ID == openID || own.ID == submitID || own.ID == requestID {
			c.leaveOut(own.ID, "", "browse has a capability of that id")
		} else {
			all = append(all, own)
		}
	}
	return append(all, pageCapabilities...)
}
