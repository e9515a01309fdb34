// Package demo is a small blog that speaks AURA, and a tour of the bridge on it.
package demo

import (
	"crypto/rand"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/aura-mcp/aura-mcp/aura"
)

// The demo account.
const (
	Email    = "demo@aura.dev"
	Password = "password123"
)

const (
	cookieName  = "field_notes"
	maxBody     = 64 << 10
	maxPosts    = 1000
	maxSessions = 10_000
)

//go:embed aura.json
var manifest []byte

var (
	forVisitors = []string{"login", "list_posts", "read_post"}
	forAuthor   = append([]string{"logout", "create_post", "update_post", "delete_post", "get_profile", "update_profile"}, forVisitors...)
)

type post struct {
	ID        string   `json:"id"`
	Title     string   `json:"title"`
	Content   string   `json:"content"`
	Tags      []string `json:"tags"`
	Published bool     `json:"published"`
}

type profile struct {
	Email  string `json:"email"`
	Name   string `json:"name"`
	Bio    string `json:"bio"`
	Avatar string `json:"avatar,omitempty"`
}

type blog struct {
	mu       sync.Mutex
	posts    []post // oldest first
	lastID   int
	profile  profile
	sessions []string
}

// visit is one request, with its body already read.
type visit struct {
	*http.Request
	body    []byte
	reply   http.Header
	session string // empty for a visitor
}

type problem struct {
	Error string `json:"error"`
}

// NewSite returns the blog, with two posts in it.
func NewSite() http.Handler {
	b := &blog{lastID: 2, profile: profile{Email: Email, Name: "Demo author"}, posts: []post{
		{"1", "Frost on the allotment", "The leeks did not mind. The dahlias did.", []string{"garden"}, true},
		{"2", "A heron at the weir", "It stood still for twenty minutes, and then did not.", []string{"birds"}, true},
	}}
	mux := http.NewServeMux()
	route := func(pattern string, authorOnly bool, handle func(*visit) (int, any)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { b.serve(w, r, authorOnly, handle) })
	}
	route("GET "+aura.WellKnownPath, false, func(v *visit) (int, any) {
		v.reply.Set("Cache-Control", "max-age=300")
		v.reply.Set("Vary", "Cookie")
		return http.StatusOK, json.RawMessage(manifest)
	})
	route("GET /{$}", false, func(*visit) (int, any) { return http.StatusOK, map[string]string{"manifest": aura.WellKnownPath} })
	route("POST /api/login", false, b.login)
	route("POST /api/logout", true, b.logout)
	route("GET /api/posts", false, b.list)
	route("POST /api/posts", true, b.create)
	route("GET /api/posts/{id}", false, b.withPost(func(_ *visit, i int) (int, any) { return http.StatusOK, b.posts[i] }))
	route("PUT /api/posts/{id}", true, b.withPost(b.update))
	route("DELETE /api/posts/{id}", true, b.withPost(func(_ *visit, i int) (int, any) {
		b.posts = slices.Delete(b.posts, i, i+1)
		return http.StatusNoContent, nil
	}))
	route("GET /api/profile", true, func(*visit) (int, any) { return http.StatusOK, b.profile })
	route("PUT /api/profile", true, b.updateProfile)
	return mux
}

func (b *blog) serve(w http.ResponseWriter, r *http.Request, authorOnly bool, handle func(*visit) (int, any)) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	v := &visit{Request: r, body: body, reply: w.Header()}
	status := http.StatusUnauthorized
	reply := any(problem{"Sign in first."})

	b.mu.Lock()
	if cookie, err := r.Cookie(cookieName); err == nil && slices.Contains(b.sessions, cookie.Value) {
		v.session = cookie.Value
	}
	if err != nil {
		status = http.StatusRequestEntityTooLarge
		reply = problem{"The demo takes bodies of up to 64 KiB."}
	} else if v.session != "" || !authorOnly {
		status, reply = handle(v)
	}
	b.mu.Unlock()

	w.Header().Set(aura.StateHeader, state(v.session != ""))
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	if raw, ok := reply.(json.RawMessage); ok {
		_, _ = w.Write(raw)
	} else if reply != nil {
		_ = json.NewEncoder(w).Encode(reply)
	}
}

func state(signedIn bool) string {
	capabilities := forVisitors
	if signedIn {
		capabilities = forAuthor
	}
	encoded, _ := json.Marshal(struct {
		IsAuthenticated bool                 `json:"isAuthenticated"`
		Capabilities    []string             `json:"capabilities"`
		Context         map[string]time.Time `json:"context"`
	}{signedIn, capabilities, map[string]time.Time{"at": time.Now().UTC()}})
	return base64.StdEncoding.EncodeToString(encoded)
}

func (b *blog) login(v *visit) (int, any) {
	var given struct{ Email, Password string }
	if json.Unmarshal(v.body, &given) != nil || given.Email != Email || given.Password != Password {
		return http.StatusUnauthorized, problem{"Wrong email or password."}
	}
	v.session = rand.Text()
	b.sessions = append(b.sessions[max(0, len(b.sessions)-maxSessions):], v.session)
	v.reply.Set("Set-Cookie", cookieName+"="+v.session+"; Path=/; HttpOnly; SameSite=Strict")
	return http.StatusOK, b.profile
}

func (b *blog) logout(v *visit) (int, any) {
	b.sessions = slices.DeleteFunc(b.sessions, func(s string) bool { return s == v.session })
	v.session = ""
	v.reply.Set("Set-Cookie", cookieName+"=; Path=/; Max-Age=0")
	return http.StatusNoContent, nil
}

func (b *blog) list(v *visit) (int, any) {
	query := v.URL.Query()
	found := []post{}
	for _, p := range slices.Backward(b.posts) {
		if !query.Has("tags") || slices.ContainsFunc(p.Tags, func(tag string) bool { return slices.Contains(query["tags"], tag) }) {
			found = append(found, p)
		}
	}
	limit, _ := strconv.Atoi(query.Get("limit"))
	if limit <= 0 {
		limit = 10
	}
	offset, _ := strconv.Atoi(query.Get("offset"))
	page := found[min(max(offset, 0), len(found)):]
	return http.StatusOK, struct {
		Posts []post `json:"posts"`
		Total int    `json:"total"`
	}{page[:min(limit, len(page))], len(found)}
}

func (b *blog) create(v *visit) (int, any) {
	p := post{Tags: []string{}}
	if json.Unmarshal(v.body, &p) != nil || p.Title == "" || p.Content == "" {
		return http.StatusUnprocessableEntity, problem{"A post needs a title and content."}
	}
	if len(b.posts) >= maxPosts {
		return http.StatusConflict, problem{"The demo is full. Delete a post first."}
	}
	b.lastID++
	p.ID = strconv.Itoa(b.lastID)
	b.posts = append(b.posts, p)
	v.reply.Set("Location", "/api/posts/"+p.ID)
	return http.StatusCreated, p
}

func (b *blog) withPost(handle func(v *visit, index int) (int, any)) func(*visit) (int, any) {
	return func(v *visit) (int, any) {
		i := slices.IndexFunc(b.posts, func(p post) bool { return p.ID == v.PathValue("id") })
		if i < 0 {
			return http.StatusNotFound, problem{"There is no such post."}
		}
		return handle(v, i)
	}
}

func (b *blog) update(v *visit, i int) (int, any) {
	p := b.posts[i]
	p.Tags = slices.Clone(p.Tags)
	if json.Unmarshal(v.body, &p) != nil || p.Title == "" || p.Content == "" {
		return http.StatusUnprocessableEntity, problem{"A post needs a title and content."}
	}
	p.ID = b.posts[i].ID
	b.posts[i] = p
	return http.StatusOK, p
}

func (b *blog) updateProfile(v *visit) (int, any) {
	p := b.profile
	if json.Unmarshal(v.body, &p) != nil {
		return http.StatusUnprocessableEntity, problem{"The body is not a profile."}
	}
	p.Email = Email
	b.profile = p
	return http.StatusOK, p
}
