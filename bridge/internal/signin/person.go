package signin

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/webpage"
)

// AskToSignIn signs in a person who is at this machine. fill asks them for fields, and visit sends them to an address.
func (v *Service) AskToSignIn(
	ctx context.Context, name string, fill func(schema json.RawMessage) (json.RawMessage, error), visit func(address string),
) (report account.SignInReport, err error) {
	s, err := v.Sites.Current().Named(name)
	if err != nil {
		return report, err
	}
	prompt, err := v.Prompt(ctx, name, nil)
	switch {
	case err != nil:
		return report, err
	case prompt.Wanted == auth.WantsOAuth:
		return v.authorize(ctx, s, visit)
	case prompt.Wanted != auth.WantsArguments && s.Token != "": // the config's own comes back into use
		return v.SignIn(ctx, name, auth.Credentials{})
	}
	answers, err := fill(prompt.Schema)
	if err != nil {
		return report, err
	}
	return v.SignIn(ctx, name, prompt.Credentials(answers))
}

// authorize has the OAuth server send the person back to a port that is open only meanwhile.
func (v *Service) authorize(ctx context.Context, s *site.Site, visit func(address string)) (report account.SignInReport, err error) {
	port, err := listen(ctx, s.Config.Login.OAuth.RedirectURI)
	if err != nil {
		return report, err
	}
	defer port.close()
	address, flow, err := v.BeginOAuth(ctx, s.Name, port.url)
	if err != nil {
		return report, err
	}
	port.serve(s.Log, flow, func(w http.ResponseWriter, query url.Values) (err error) {
		report, err = v.SignIn(ctx, s.Name, auth.Credentials{Flow: &flow, Callback: query})
		showOutcome(w, report.Proof, err)
		return err
	})
	visit(address)
	err = port.await(ctx)
	return report, err
}

func showOutcome(w http.ResponseWriter, proof account.Proof, err error) {
	page := webpage.Page{Done: true, Title: "You are signed in", Next: "You can close this tab, and go back to the terminal."}
	switch {
	case err != nil:
		page = webpage.Page{
			Status: http.StatusBadRequest, Title: "The sign-in did not go through", Alert: err.Error(),
			Next: "Go back to the terminal, and try again.",
		}
	case !proof.Checked:
		page.Title = "Your sign-in is saved, but not checked"
	}
	page.Write(w)
}
