package session_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aura-mcp/aura-mcp/aura"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
	"github.com/aura-mcp/aura-mcp/session"
)

const site = "https://www.site.example"

func options() session.Options {
	u, _ := url.Parse(site)
	return session.Options{Store: session.NewMemoryStore(), Site: u}
}

func load(t *testing.T, s *session.Session) *session.Snapshot {
	t.Helper()
	snapshot, err := s.Load(t.Context())
	Must(t, err)
	return snapshot
}

// finish ends an exchange with a reply that sets cookies.
func finish(t *testing.T, e *session.Exchange, o session.Outcome, cookies ...string) *session.Snapshot {
	t.Helper()
	e.Receive(httptest.NewRequest("POST", site+"/api/login", nil), &http.Response{Header: http.Header{"Set-Cookie": cookies}})
	after, err := e.Finish(t.Context(), o)
	Must(t, err)
	return after
}

func sent(s *session.Snapshot, method, to string) http.Header {
	r := httptest.NewRequest(method, to, nil)
	s.Begin().Prepare(r)
	return r.Header
}

func only(ids ...string) *aura.State { return &aura.State{Only: ids} }

func TestCookiesGoOnlyWhereTheyWereSet(t *testing.T) {
	now := finish(t, load(t, session.New(options())).Begin(), session.Outcome{},
		"host=1; Path=/", "api=2", "wide=3; Path=/; Domain=site.example; Secure", "suffix=4; Path=/; Domain=example", "foreign=5; "+
			"Path=/; Domain=other.example")
	for to, want := range map[string]string{
		site + "/api/posts":         "api=2; host=1; wide=3",
		site + "/":                  "host=1; wide=3",
		site + ":8443/":             "",
		"https://api.site.example/": "wide=3",
		"http://api.site.example/":  "",
		"https://other.example/":    "",
	} {
		Equal(t, sent(now, "GET", to).Get("Cookie"), want)
	}
}

func TestACookieGoesBackAsItCame(t *testing.T) {
	now := finish(t, load(t, session.New(options())).Begin(), session.Outcome{}, "a=x,y", `b="quoted"`)
	Equal(t, sent(now, "GET", site+"/api/").Get("Cookie"), `a=x,y; b="quoted"`)
}

func TestAWriteEchoesCSRFCookies(t *testing.T) {
	now := finish(t, load(t, session.New(options())).Begin(), session.Outcome{}, "csrftoken=a%3D; Path=/", "XSRF-TOKEN=b+c%3D; Path=/")
	write := sent(now, "POST", site+"/")
	Equal(t, []string{write.Get("Origin"), write.Get("X-CSRFToken"), write.Get("X-XSRF-TOKEN")}, []string{site, "a%3D", "b+c="})
	Equal(t, len(sent(now, "GET", site+"/")), 1)
}

func TestCookiesExpireAndAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := session.New(options())
		finish(t, load(t, s).Begin(), session.Outcome{}, "brief=1; Max-Age=60", "gone=2", "kept=3")
		finish(t, load(t, s).Begin(), session.Outcome{}, "gone=; Max-Age=0", "huge="+strings.Repeat("x", 9000))
		Equal(t, sent(load(t, s), "GET", site+"/api/").Get("Cookie"), "brief=1; kept=3")
		time.Sleep(61 * time.Second)
		Equal(t, sent(load(t, s), "GET", site+"/api/").Get("Cookie"), "kept=3")
		for i := range 150 {
			finish(t, load(t, s).Begin(), session.Outcome{}, fmt.Sprintf("c%d=1", i))
		}
		Equal(t, len(load(t, s).CookieValues()), 100)
	})
}

func TestASessionIsOneUsersAtOneSite(t *testing.T) {
	opts := options()
	opts.User, opts.Name = "a/b", "c"
	finish(t, load(t, session.New(opts)).Begin(), session.Outcome{Event: session.SignedIn, Token: "t"})
	Equal(t, load(t, session.New(opts)).Token(), "t")
	otherUser, otherSite := opts, opts
	otherUser.User, otherUser.Name = "a", "b/c"
	otherSite.Site = &url.URL{Scheme: "https", Host: "other.example"}
	Equal(t, load(t, session.New(otherUser)).Anonymous(), true)
	Equal(t, load(t, session.New(otherSite)).Anonymous(), true)
}

func TestAReplyThatChangesNothingWritesNothing(t *testing.T) {
	s := session.New(options())
	before := finish(t, load(t, s).Begin(), session.Outcome{State: only("a")}, "sid=1; Max-Age=3600")
	finish(t, before.Begin(), session.Outcome{State: &aura.State{Only: []string{"a"}, Context: json.RawMessage("1")}},
		"sid=1; Max-Age=3600")
	Equal(t, load(t, s) == before, true)
}

func TestLateReplies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := session.New(options())
		begin := func() *session.Exchange { time.Sleep(time.Millisecond); return load(t, s).Begin() }
		standing := func() string {
			now := load(t, s)
			state, _ := now.State("")
			return fmt.Sprint(now.SignedIn(), now.CookieValues(), state.Only)
		}

		slow := begin()
		finish(t, begin(), session.Outcome{Event: session.SignedIn, State: only("member")}, "sid=new")
		finish(t, slow, session.Outcome{Event: session.SignedOutBySite, State: only("visitor")}, "sid=anonymous")
		Equal(t, standing(), "true [new] [member]")

		slow = begin()
		finish(t, begin(), session.Outcome{State: only("admin")})
		finish(t, slow, session.Outcome{State: only("member")})
		Equal(t, standing(), "true [new] [admin]")

		slow, slowSignIn := begin(), begin()
		finish(t, begin(), session.Outcome{Event: session.SignedOut, State: only("visitor")})
		finish(t, slow, session.Outcome{State: only("admin")}, "sid=renewed")
		finish(t, slowSignIn, session.Outcome{Event: session.SignedIn, State: only("member")}, "sid=late")
		Equal(t, standing(), "false [] [visitor]")
	})
}

func TestAFirstStateThatIsNoNewsMakesNoReplyLate(t *testing.T) {
	s, initial := session.New(options()), only("look")
	slow := load(t, s).Begin()
	finish(t, load(t, s).Begin(), session.Outcome{State: only("look"), Initial: initial})
	state, _ := finish(t, slow, session.Outcome{State: only("order"), Initial: initial}).State("")
	Equal(t, state.Only, []string{"order"})
}

func TestOtherCredentialsGetNothingOfTheOldAccount(t *testing.T) {
	opts := options()
	opts.Login = json.RawMessage(`{"user":"ann"}`)
	finish(t, load(t, session.New(opts)).Begin(), session.Outcome{Event: session.SignedIn, Token: "ann's"}, "sid=ann")
	opts.Login = json.RawMessage(`{"user":"bob"}`)
	bob := load(t, session.New(opts))
	Equal(t, []bool{bob.Anonymous(), bob.NeedsSignIn()}, []bool{true, true})
	finish(t, bob.Begin(), session.Outcome{}, "lang=en")
	Equal(t, load(t, session.New(opts)).CookieValues(), []string{"en"})
}

func TestSigningOutRepairsADamagedRecord(t *testing.T) {
	opts := options()
	s := session.New(opts)
	Must(t, opts.Store.Update(t.Context(), s.Key(), 0,
		func(json.RawMessage) (json.RawMessage, error) { return json.RawMessage(`{"cookies":1}`), nil }))
	_, err := s.Load(t.Context())
	Contains(t, err, "signing out resets it")
	Must(t, s.Reset(t.Context(), session.SignedOut, ""))
	Equal(t, load(t, s).Anonymous(), true)
}

func TestASignOutHoldsUntilTheConfigChanges(t *testing.T) {
	opts := options()
	opts.Token = "configured"
	Must(t, session.New(opts).Reset(t.Context(), session.SignedOut, ""))
	Equal(t, load(t, session.New(opts)).Token(), "")
	opts.Token = "rotated"
	Equal(t, load(t, session.New(opts)).Token(), "rotated")
}

func TestASessionInUseDoesNotExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opts := options()
		opts.TTL = time.Hour
		s := session.New(opts)
		Must(t, s.Reset(t.Context(), session.SignedIn, "t"))
		for range 5 {
			time.Sleep(40 * time.Minute)
			Equal(t, finish(t, load(t, s).Begin(), session.Outcome{}).Token(), "t")
		}
		time.Sleep(time.Hour)
		Equal(t, load(t, s).Token(), "")
	})
}
