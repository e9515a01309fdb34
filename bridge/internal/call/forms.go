package call

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/seal"
	"github.com/aura-mcp/aura-mcp/session"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// A user keeps their latest forms, in all processes and replicas.
const (
	formLife     = 30 * time.Minute
	maxForms     = 256
	maxFormBytes = 2 << 20
	formIDChars  = 16
)

// keptForm is stored. It is sealed under its id, which the store does not have, as it holds the page's tokens.
type keptForm struct {
	Hash    []byte    `json:"hash"`
	Sealed  []byte    `json:"sealed"`
	Expires time.Time `json:"expires"`
}

// shelf is the forms of one user, as one sign-in at one site can reach them.
type shelf struct {
	users *account.Users
	user  string
	owner string
}

func (r *Runner) shelf(user string, catalog *site.Catalog, s *session.Snapshot) shelf {
	return shelf{r.Users, user, fmt.Sprintf("form %q %q %q %q", user, catalog.Site.Name, catalog.Base, s.Account())}
}

func (s shelf) key() string { return "forms/v1/" + url.PathEscape(s.user) }

func hashOf(id string) []byte {
	sum := sha256.Sum256([]byte(id))
	return sum[:16]
}

// keep stores the leading forms that fit, and returns their ids.
func (s shelf) keep(ctx context.Context, forms []site.SeenForm) (ids []string, err error) {
	var added []keptForm
	size := 0
	for _, form := range forms[:min(len(forms), maxForms)] {
		id := rand.Text()[:formIDChars]
		plain, _ := json.Marshal(form) // it is plain data
		sealed := seal.NewKey(id, s.owner).Seal(plain)
		size += len(sealed)
		if size > maxFormBytes {
			break
		}
		ids = append(ids, id)
		added = append(added, keptForm{hashOf(id), sealed, time.Now().Add(formLife).UTC()})
	}
	if ids == nil {
		return nil, nil
	}
	return ids, s.users.Store.Update(ctx, s.key(), formLife, func(old json.RawMessage) (json.RawMessage, error) {
		return json.Marshal(latest(append(unexpired(old), added...)))
	})
}

func unexpired(stored json.RawMessage) (forms []keptForm) {
	_ = json.Unmarshal(stored, &forms) // without them, a page is just opened again
	return slices.DeleteFunc(forms, func(form keptForm) bool { return time.Now().After(form.Expires) })
}

func latest(forms []keptForm) []keptForm {
	size := 0
	for i, form := range slices.Backward(forms) {
		size += len(form.Sealed)
		if size > maxFormBytes || len(forms)-i > maxForms {
			return forms[i+1:]
		}
	}
	return forms
}

// find returns a form, or a *[toolgen.Failure].
func (s shelf) find(ctx context.Context, id string) (form site.SeenForm, err error) {
	stored, err := s.users.Store.Load(ctx, s.key())
	if err != nil {
		return form, s.users.StoreFailure(err, "Nothing was sent.")
	}
	for _, kept := range unexpired(stored) {
		if slices.Equal(kept.Hash, hashOf(id)) && json.Unmarshal(seal.NewKey(id, s.owner).Open(kept.Sealed), &form) == nil {
			return form, nil
		}
	}
	return form, toolgen.Fail(toolgen.InvalidArguments, "There is no such form. One lasts 30 minutes, for the sign-in that it was "+
		"opened with. Nothing was sent. Open its page again, and use the new id.")
}
