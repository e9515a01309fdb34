// Package auth holds the ways to sign in to a site and to send a credential.
// Each is one file with one [Way], and has a place in the list below.
package auth

import (
	"context"
	"encoding/json"
	"errors"
	"maps"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// ways run in this order. Each reads the site's config to see whether it applies.
var ways = []Way{token{}, credential{}, capability{}}

// Way is one way to sign in, to send a credential, or both. Embed [passive] for the parts that it lacks.
type Way interface {
	// SignIn returns its last exchange, if it had any, or errOtherWay if the attempt is not for this way.
	SignIn(ctx context.Context, a Attempt) (*Exchange, error)
	// Attach adds credentials to x.Out, before it is sent.
	Attach(x *Exchange)
	// Interpret takes from x.Reply what the session should keep, and hides it from x.Result.
	Interpret(x *Exchange)
}

var errOtherWay = errors.New("the attempt is for another way")

type passive struct{}

func (passive) SignIn(context.Context, Attempt) (*Exchange, error) { return nil, errOtherWay }
func (passive) Attach(*Exchange)                                   {}
func (passive) Interpret(*Exchange)                                {}

// Credentials are what a person signs in with. With none, the site's config is used.
type Credentials struct {
	Arguments json.RawMessage
	Token     string
}

// Attempt is one try at signing in.
type Attempt struct {
	Credentials
	Catalog *site.Catalog
	Session *session.Session
	// Send makes an exchange in the session. An error means that nothing was sent.
	Send func(ctx context.Context, r *site.Request) (*Exchange, error)
}

// Exchange is one request to a site, and what came of it.
type Exchange struct {
	*site.Request
	// Before is the session that the request was sent in, and After is the session that its reply left.
	Before, After *session.Snapshot
	// Out is the request with its credentials.
	Out *aura.Request

	Reply  *upstream.Reply // nil if none came
	Fault  *upstream.Error // set if none came, or only a part
	State  aura.State      // the reply's, if it has one
	Result *toolgen.Result
	// Succeeded and SignedOut judge the reply. A way may correct them.
	Succeeded, SignedOut bool
	// Token is one that the session should keep. Found holds all the secrets in the reply.
	Token string
	Found []string
	// Secrets is all that the result must not show.
	Secrets secret.Set

	SignInErr error // why the bridge could not sign in by itself
	StoreErr  error // why what the reply changed was not stored
}

// Release frees the reply's share of the memory limit. x may be nil.
func (x *Exchange) Release() {
	if x != nil && x.Reply != nil {
		x.Reply.Release()
	}
}

// SignIn signs in by the first way that the attempt suits.
func SignIn(ctx context.Context, a Attempt) (*Exchange, error) {
	for _, way := range ways {
		if x, err := way.SignIn(ctx, a); !errors.Is(err, errOtherWay) {
			return x, err
		}
	}
	s := a.Catalog.Site
	if id := s.Config.Login.Capability; id != "" {
		return nil, toolgen.Fail(toolgen.NotAllowed, "%s has no usable capability %q, which login.capability names.", s.Name, id)
	}
	return nil, toolgen.Fail(toolgen.NotAllowed,
		"%s has no sign-in capability with a usual id. Name one in login.capability, or sign in with a token.", s.Name)
}

// Attach sets x.Out to the request with the session's credentials.
func Attach(x *Exchange) {
	x.Out = new(*x.Request.Request)
	x.Out.Header = maps.Clone(x.Header)
	for _, way := range ways {
		way.Attach(x)
	}
}

// Interpret has each way read the reply.
func Interpret(x *Exchange) {
	for _, way := range ways {
		way.Interpret(x)
	}
}
