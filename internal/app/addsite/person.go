package addsite

import (
	"context"
	"encoding/json"
	"net/url"
	"slices"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/base/form"
	"github.com/aura-mcp/aura-mcp/internal/base/intent"
	"github.com/aura-mcp/aura-mcp/internal/source"
)

// Way is a way to sign in.
type Way int

// The ways, in the order in which a site is checked for them.
const (
	NoWay Way = iota
	ByBasic
	ByCapability
	ByForm
	ByToken
	// Guessed is Basic, for a site that names no way.
	Guessed
)

// Person is whoever runs the command.
type Person interface {
	// Found tells them what describes the site.
	Found(*source.Found)
	// Offer asks whether to sign in now, to a site that wants it. It is false if no one can be asked.
	Offer(ctx context.Context) (bool, error)
	// OfferPages asks whether to use the pages of a site that has no description. It is false if no one can be asked.
	OfferPages(ctx context.Context) bool
	// Ask gets what a way needs, as a JSON object. Nothing has been sent to site yet.
	Ask(ctx context.Context, site *url.URL, way Way, fields []form.Field) (json.RawMessage, error)
	// Visit sends them to an OAuth server.
	Visit(address string)
}

// person signs in by whichever way a site's config gives it. They are asked once, however many trials there are.
func (s *addition) person(ctx context.Context) bridge.Person {
	var answers json.RawMessage
	return bridge.Person{
		Fill: func(schema json.RawMessage) (_ json.RawMessage, err error) {
			if answers == nil {
				answers, err = s.Person.Ask(ctx, s.origin(), s.Way, form.Fields(schema))
			}
			return answers, err
		},
		Visit: s.Person.Visit,
	}
}

// origin is where a password would go.
func (s *addition) origin() *url.URL {
	site, _ := url.Parse(s.Site.URL) // it was made of a URL
	return &url.URL{Scheme: site.Scheme, Host: site.Host}
}

// neededFields returns those of a sign-in capability that are required. Where its document
// requires no password, it says nothing useful, and the fields are told by their names.
func neededFields(schema json.RawMessage) []form.Field {
	fields := form.Fields(schema)
	if slices.ContainsFunc(fields, func(f form.Field) bool { return f.Required && f.Secret }) {
		return slices.DeleteFunc(fields, func(f form.Field) bool { return !f.Required })
	}
	accountWords := intent.Words{"user", "username", "email", "login", "identity", "identifier", "password"}
	return slices.DeleteFunc(fields, func(f form.Field) bool { return !f.Required && !accountWords.In(f.Path[len(f.Path)-1]) })
}
