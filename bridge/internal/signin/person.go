package signin

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge/internal/auth"
	"github.com/aura-mcp/aura-mcp/internal/base/tasks"
	"github.com/aura-mcp/aura-mcp/internal/webpage"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// flowTimeout is how long a person may take at an OAuth server.
const flowTimeout = 10 * time.Minute

// AskToSignIn signs in a person who is at this machine. fill asks them for fields, and visit sends them to an address.
func (v *Service) AskToSignIn(
	ctx context.Context, name string, fill func(schema json.RawMessage) (json.RawMessage, error), visit func(address string),
) error {
	prompt, err := v.Prompt(ctx, name)
	var credentials auth.Credentials
	switch {
	case err != nil:
		return err
	case prompt.OAuth:
		return v.authorize(ctx, name, visit)
	case prompt.Schema != nil:
		if credentials.Arguments, err = fill(prompt.Schema); err != nil {
			return err
		}
	}
	return v.SignIn(ctx, name, credentials)
}

// authorize has the OAuth server send the person back to a port that is open only meanwhile (RFC 8252 section 7.3).
func (v *Service) authorize(ctx context.Context, name string, visit func(address string)) error {
	const path = "/oauth/callback"
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	address, flow, err := v.BeginOAuth(ctx, name, "http://"+listener.Addr().String()+path)
	if err != nil {
		return err
	}
	var answered atomic.Bool
	outcome := make(chan error, 1)
	web := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		// Any program or page can reach the port, so only the answer to this sign-in ends the wait.
		query := request.URL.Query()
		if request.URL.Path != path || !flow.AnsweredBy(query) || answered.Swap(true) {
			webpage.StrayReturn.Write(w)
			return
		}
		err := v.SignIn(ctx, name, auth.Credentials{Flow: &flow, Callback: query})
		showOutcome(w, err)
		outcome <- err
	})}
	served := tasks.Go(v.Users.Log, func() { _ = web.Serve(listener) })
	defer func() {
		brief, cancel := context.WithTimeout(ctx, time.Second) // a browser may hold a spare connection open
		defer cancel()
		_ = web.Shutdown(brief)
		_ = web.Close()
		<-served
	}()
	visit(address)
	select {
	case err := <-outcome:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(flowTimeout):
		return toolgen.Fail(toolgen.SignedOut, "No one came back from the OAuth server within %v. Start again.", flowTimeout)
	}
}

func showOutcome(w http.ResponseWriter, err error) {
	page := webpage.Page{Done: true, Title: "You are signed in", Next: "You can close this tab, and go back to the terminal."}
	if err != nil {
		page = webpage.Page{
			Status: http.StatusBadRequest, Title: "The sign-in did not go through", Alert: err.Error(),
			Next: "Go back to the terminal, and try again.",
		}
	}
	page.Write(w)
}
