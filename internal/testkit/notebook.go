package testkit

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/aura-mcp/aura-mcp/aura"
)

// Password signs anyone in to a [Notebook].
const Password = `c0rrect "horse" & b@ttery`

// TicketPrefix starts each cookie and token that a [Notebook] gives out.
const TicketPrefix = "ticket-"

// The tools of a [Notebook], for a visitor and for a member.
var (
	VisitorTools = []string{"browse", "login"}
	MemberTools  = []string{"browse", "delete_note", "login", "logout", "whoami", "write_note"}
)

// Credentials are the sign-in arguments of a user.
func Credentials(user string) string {
	return fmt.Sprintf(`{"user":%q,"password":%q}`, user, Password)
}

// Notebook is a site with sign-in and AURA-State.
type Notebook struct {
	*Site
	tickets sync.Map // each user, by ticket
}

// NewNotebook starts a site whose auth is "cookie" or "bearer".
func NewNotebook(t testing.TB, auth string) *Notebook {
	n := &Notebook{Site: NewSite(t, Manifest(fmt.Sprintf(`{"authHint":%q}`, auth),
		Cap{ID: "login", Route: "POST /login", Schema: `{"type":"object","required":["user","password"],` +
			`"properties":{"user":{"type":"string"},"password":{"type":"string"}}}`},
		Cap{ID: "logout", Route: "POST /logout"},
		Cap{ID: "browse", Route: "GET /browse"},
		Cap{ID: "whoami", Route: "GET /whoami"},
		Cap{ID: "write_note", Route: "POST /notes", Strings: "text"},
		Cap{ID: "delete_note", Route: "DELETE /note{?id,token}", Strings: "id token"},
	))}
	open := func(body func() string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) { answer(w, n.UserOf(r), http.StatusOK, body()) }
	}
	n.Handle(aura.WellKnownPath, open(n.Manifest))
	n.Handle("/browse", open(func() string { return "[]" }))
	n.Handle("/login", func(w http.ResponseWriter, r *http.Request) {
		var given struct{ User, Password string }
		if json.NewDecoder(r.Body).Decode(&given) != nil || given.Password != Password {
			answer(w, "", http.StatusUnauthorized, `{"password":"is wrong"}`)
			return
		}
		body := `{"token_type":"Bearer","access_token":"` + n.Issue(given.User) + `"}`
		if auth == "cookie" {
			body = "{}"
			http.SetCookie(w, &http.Cookie{Name: "sid", Value: n.Issue(given.User), Path: "/", MaxAge: 3600})
		}
		answer(w, given.User, http.StatusOK, body)
	})
	for _, path := range []string{"/whoami", "/notes", "/note", "/logout"} {
		n.Handle(path, func(w http.ResponseWriter, r *http.Request) {
			switch user := n.UserOf(r); {
			case user == "":
				answer(w, "", http.StatusUnauthorized, "{}")
			case path == "/logout":
				answer(w, "", http.StatusOK, "{}")
			default:
				answer(w, user, http.StatusOK, fmt.Sprintf("%q", user))
			}
		})
	}
	return n
}

// Issue returns a new ticket for a user.
func (n *Notebook) Issue(user string) string {
	ticket := TicketPrefix + rand.Text()
	n.tickets.Store(ticket, user)
	return ticket
}

// Expire signs everyone out.
func (n *Notebook) Expire() { n.tickets.Clear() }

// UserOf returns who a request is from, or "".
func (n *Notebook) UserOf(r *http.Request) string {
	ticket := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if cookie, err := r.Cookie("sid"); err == nil {
		ticket = cookie.Value
	}
	user, _ := n.tickets.Load(ticket)
	name, _ := user.(string)
	return name
}

// StateFor is the header that a Notebook gives a user, or a visitor.
func StateFor(user string) string {
	tools := VisitorTools
	if user != "" {
		tools = MemberTools
	}
	ids, _ := json.Marshal(tools)
	return State(fmt.Sprintf(`{"isAuthenticated":%t,"capabilities":%s,"context":{"nonce":%q}}`, user != "", ids, rand.Text()))
}

func answer(w http.ResponseWriter, user string, status int, body string) {
	Respond(status, body, aura.StateHeader, StateFor(user))(w, nil)
}
