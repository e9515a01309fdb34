package addsite

import (
	"context"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/base/form"
	"github.com/aura-mcp/aura-mcp/internal/base/intent"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

var (
	// signInNames are the ids, and the ends of paths, of a sign-in, the likeliest first.
	signInNames = []string{"login", "signin", "authenticate", "accesstoken", "token", "auth", "session", "sessions"}
	// otherAccountWords name what takes a password and is no sign-in.
	otherAccountWords = intent.Consent.And("register", "signup", "reset", "change", "update", "recover", "invite", "setup", "ldap")
	// tokenNames are those of a token in a sign-in's reply, the likeliest first.
	tokenNames = []string{"accesstoken", "token", "authtoken", "jwt", "jwttoken", "sessiontoken", "authorization"}
)

func joinedWords(name string) string { return strings.Join(text.Words(name), "") }

// chooseCapability looks for the site's sign-in capability, and names it in s.Site unless the bridge finds it by itself.
func (s *addition) chooseCapability(ctx context.Context) bool {
	if s.findSignInTool(ctx) {
		return true
	}
	s.Site.Login.Capability = s.likeliestSignIn()
	return s.Site.Login.Capability != "" && s.findSignInTool(ctx)
}

// findSignInTool reports whether a bridge with the site's settings has a sign-in capability.
func (s *addition) findSignInTool(ctx context.Context) bool {
	site, err := s.trialSite()
	if err != nil {
		return false
	}
	_ = s.trial(site, session.NewMemoryStore(), func(b *bridge.Bridge) error { // the reads have shown that a trial works
		info, err := b.Inspect(ctx, "")
		if err == nil {
			s.signInTool = info.SignIn
		}
		return err
	})
	return s.signInTool != nil
}

// likeliestSignIn returns the id of a POST on the site's own origin that takes a password and is named for signing in, or "".
func (s *addition) likeliestSignIn() string {
	for _, name := range signInNames {
		for _, c := range s.Manifest.Capabilities {
			route, _, _ := strings.Cut(c.Template, "?")
			named := joinedWords(c.ID) == name || joinedWords(path.Base(route)) == name
			if named && c.Method == http.MethodPost && c.Origin() == "" && !otherAccountWords.In(c.ID+" "+route) && takesPassword(c) {
				return c.ID
			}
		}
	}
	return ""
}

func takesPassword(c *aura.Capability) bool {
	return slices.ContainsFunc(form.Fields(c.Parameters), func(f form.Field) bool { return intent.Password.In(f.Name()) })
}

// visitByCapability signs in as a model would, which shows the reply. If the reads are then still turned
// away, and the reply has a token that the bridge did not take, it points the bridge to that and tries again.
func (s *addition) visitByCapability(ctx context.Context) (Seen, error) {
	given, _ := s.credentials.(bridge.Credentials)
	login := s.Site.Login
	signIn := func(b *bridge.Bridge) error {
		if s.Site.Allow != nil { // which may hide the sign-in from a model
			return b.SignIn(ctx, "", given)
		}
		result := b.Call(ctx, bridge.Call{Capability: s.signInTool.Name, Arguments: given.Arguments})
		login.TokenPointer, login.TokenHeader = s.tokenPlaceIn(result)
		if result.Failure != nil {
			return result.Failure
		}
		return nil
	}
	seen, err := s.check(ctx, session.NewMemoryStore(), signIn)
	if err != nil || login.TokenPointer+login.TokenHeader == "" || seen.WantsSignIn == "" &&
		(s.visitor.WantsSignIn != "" || s.Manifest.AuthHint != "") {
		return seen, err
	}
	s.Site.Login = login
	return s.check(ctx, session.NewMemoryStore(), signIn)
}

// tokenPlaceIn returns where the result of a sign-in shows a token. One or both are empty.
func (s *addition) tokenPlaceIn(result *toolgen.Result) (pointer, header string) {
	if pointer := tokenPointerIn(jsondoc.Raw(result.Data)); pointer != "" {
		return pointer, ""
	}
	if s.Endpoint() != "" && jsondoc.Raw(result.Data).Text() == secret.InReply {
		return jsondoc.Join("/data", strings.TrimPrefix(s.signInTool.Name, toolgen.Prefix(s.Site.Name))), ""
	}
	for _, name := range slices.Sorted(maps.Keys(result.Headers)) {
		if result.Headers[name] == secret.InReply {
			return "", name
		}
	}
	return "", ""
}

// tokenPointerIn returns where a sign-in's reply has its token, at the top or in a member, or "".
func tokenPointerIn(reply jsondoc.Raw) string {
	top := jsondoc.ParseObject(reply)
	for _, wanted := range tokenNames {
		for name, value := range top.All() {
			if _, isText := value.(string); isText && joinedWords(name) == wanted {
				return jsondoc.Join("", name)
			}
			for inner, value := range jsondoc.AsObject(value).All() {
				if _, isText := value.(string); isText && joinedWords(inner) == wanted {
					return jsondoc.Join("", name, inner)
				}
			}
		}
	}
	return ""
}
