package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"net/url"

	"golang.org/x/oauth2"

	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

// Flow is what must be kept from sending a person to the server until they come back. It may be stored, and is a secret.
type Flow struct {
	State       string `json:"state"`
	Verifier    string `json:"verifier"`
	RedirectURL string `json:"redirect_url"`
	// TokenURL is where the code must go, whatever the config has become meanwhile.
	TokenURL string `json:"token_url"`
}

// Begin returns the address to send a person to. The server sends them back to redirectURL, whose query goes to Finish.
func (s *Server) Begin(redirectURL string, more ...oauth2.AuthCodeOption) (address string, flow Flow, err error) {
	if s.metadata.AuthorizeURL == "" {
		return "", flow, fail(Misconfigured, "names no authorization_endpoint")
	}
	flow = Flow{State: rand.Text(), Verifier: oauth2.GenerateVerifier(), RedirectURL: redirectURL, TokenURL: s.metadata.TokenURL}
	config := s.config()
	config.RedirectURL = redirectURL
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(flow.Verifier)}
	for name, value := range s.client.Parameters {
		options = append(options, oauth2.SetAuthURLParam(name, value))
	}
	return config.AuthCodeURL(flow.State, append(options, more...)...), flow, nil
}

// AnsweredBy reports whether a query is the server's answer to this flow, and not to another (RFC 6749 section 10.12).
func (f Flow) AnsweredBy(query url.Values) bool {
	return subtle.ConstantTimeCompare([]byte(query.Get("state")), []byte(f.State)) == 1
}

// Finish checks the server's answer, and trades its code for a token.
func (s *Server) Finish(ctx context.Context, flow Flow, query url.Values) (*oauth2.Token, error) {
	if err := s.checkAnswer(flow, query); err != nil {
		return nil, err
	}
	code := query.Get("code")
	return s.request(ctx, []string{code, flow.Verifier}, func(ctx context.Context, config *oauth2.Config) (*oauth2.Token, error) {
		config.RedirectURL = flow.RedirectURL
		options := []oauth2.AuthCodeOption{oauth2.VerifierOption(flow.Verifier)}
		if resource, set := s.client.Parameters["resource"]; set { // RFC 8707 has it in both requests
			options = append(options, oauth2.SetAuthURLParam("resource", resource))
		}
		return config.Exchange(ctx, code, options...)
	})
}

func (s *Server) checkAnswer(flow Flow, query url.Values) error {
	m := s.metadata
	switch issuer := query.Get("iss"); {
	case !flow.AnsweredBy(query):
		return fail(WrongAnswer, "gave an answer that is for another sign-in. Start again")
	case m.TokenURL != flow.TokenURL:
		return fail(WrongAnswer, "has changed since this sign-in began. Start again")
	case m.Issuer != "" && !covers(m.Issuer, issuer) && (issuer != "" || m.NamesItself): // RFC 9207
		return fail(WrongAnswer, "is not where the answer is from, so its code was not used")
	case query.Get("code") == "":
		said := text.Line(cmp.Or(query.Get("error"), "no code")+" "+query.Get("error_description"), 300)
		return answered(query.Get("error"), said)
	}
	return nil
}
