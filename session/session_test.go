package session_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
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
		"host=1; Path=/", "api=2", "wide=3; Path=/; Domain=site.example; Secure", "suffix=4; Path=/; Domain=example", "foreign=5; Path=/; Domain=other.example")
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
	finish(t, before.Begin(), session.Outcome{State: &aura.State{Only: []string{"a"}, Context: json.RawMessage("1")}}, "sid=1; Max-Age=3600")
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

func TestOneSignInServesAllWhoWaitInAnyProcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opts := options()
		opts.Login = json.RawMessage("{}")
		processes := []*session.Snapshot{load(t, session.New(opts)), load(t, session.New(opts))}
		var tries atomic.Int32
		Together(20, func(i int) {
			Equal(t, processes[i%2].SignInOnce(t.Context(), func(ctx context.Context) error {
				tries.Add(1)
				time.Sleep(time.Second)
				_, err := processes[i%2].Begin().Finish(ctx, session.Outcome{Event: session.SignedInAgain})
				return err
			}), nil)
		})
		Equal(t, tries.Load(), 1)
		Equal(t, load(t, session.New(opts)).NeedsSignIn(), false)
	})
}

func TestARefusedPasswordRestsForAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opts, tries := options(), 0
		opts.Login = json.RawMessage("{}")
		try := func() error { // as a new process each time
			return load(t, session.New(opts)).SignInOnce(t.Context(), func(context.Context) error { tries++; return session.ErrRefused })
		}
		Equal(t, errors.Is(try(), session.ErrRefused), true)
		time.Sleep(59 * time.Second)
		Contains(t, try(), "not be tried again for 1s")
		Equal(t, tries, 1)
		time.Sleep(time.Second)
		_ = try()
		opts.Login = json.RawMessage(`{"corrected":true}`)
		_ = try()
		Equal(t, tries, 3)
	})
}
