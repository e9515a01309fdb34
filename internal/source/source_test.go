package source

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aura-mcp/aura-mcp/aura"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

// world is a site at http://site.test, a home, and a clock that the test moves.
type world struct {
	*Site
	t        *testing.T
	net      Pipes
	dir      string
	manifest string // the address of an OpenAPI document, if the site has one
	place    Place  // but for its Site and Manifest
	source   *Source
	latest   atomic.Pointer[Edition]
	stop     context.CancelFunc
}

func inWorld(t *testing.T, test func(t *testing.T, w *world)) {
	t.Helper()
	site, dir := NewSite(t, having("one")), t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		w := &world{Site: site, t: t, net: make(Pipes), dir: dir, stop: func() {}}
		server := &http.Server{Handler: site}
		go func() { _ = server.Serve(w.net) }()
		test(t, w)
		w.stop()
		synctest.Wait()
		Must(t, server.Close())
	})
}

func having(id string) string { return Manifest("", Cap{ID: id, Route: "GET /it"}) }

// start follows the site as a new process would.
func (w *world) start(address, pin string) {
	w.stop()
	synctest.Wait()
	w.latest.Store(nil)
	client := newClient(w.t, upstream.Options{Dial: w.net.Dial})
	w.place.Site, _ = ParseSite(address)
	w.place.Manifest = w.manifest
	w.source = New(client, Options{Place: w.place, Pin: pin, Dir: w.dir, Log: new(Buffer).Logger(), Publish: w.latest.Store})
	ctx, stop := context.WithCancel(w.t.Context())
	w.stop = stop
	go w.source.Run(ctx)
	synctest.Wait()
}

// after returns the first capability that is in service once d has passed.
func (w *world) after(d time.Duration) string {
	time.Sleep(d)
	synctest.Wait()
	if edition := w.latest.Load(); edition != nil {
		return edition.Manifest.Capabilities[0].ID
	}
	return "nothing"
}

func TestFindingTheManifest(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.Handle("/shop"+aura.WellKnownPath, Respond(200, having("shop")))
		w.Handle("/app"+aura.WellKnownPath, Respond(200, "<html>any path gives this page"))
		w.Handle("/old"+aura.WellKnownPath, Respond(301, "", "Location", "http://www.site.test/shop"+aura.WellKnownPath))
		for typed, want := range map[string]string{"/shop/": "shop http://site.test/shop", "/posts/3": "one http://site.test",
			"/app": "one http://site.test", "/old": "shop http://www.site.test/shop"} {
			w.start("http://site.test"+typed, "")
			Equal(t, w.after(0)+" "+w.latest.Load().Base.String(), want)
		}
	})
}

func TestFailuresNameTheURLAndTheCause(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for want, handler := range map[string]http.HandlerFunc{
			"HTTP 404": http.NotFound,
			"or GraphQL, run `aura-mcp add http://site.test`": http.NotFound,
			"401 Unauthorized: it needs credentials":          Respond(401, ""),
			"403 Forbidden: it needs credentials":             Respond(403, ""),
			"an HTML page":                                    Respond(200, "<html>"),
			"broken JSON: line 2":                             Respond(200, "{\n,"),
			"redirects to another site":                       Respond(302, "", "Location", "http://other.test/"),
			"limit of 32 MiB":                                 Respond(200, "", "Content-Length", "40000000"),
		} {
			w.Handle(aura.WellKnownPath, handler)
			w.start("http://site.test", "")
			Contains(t, w.source.Err(), "http://site.test/.well-known/aura.json: ", want)
		}
		w.Handle(aura.WellKnownPath, nil)
		Equal(t, w.after(firstBackoff), "one")
		Equal(t, w.source.Err(), nil)
	})
}

func TestRevalidation(t *testing.T) {
	for cacheControl, every := range map[string]time.Duration{"": 5 * time.Minute,
		"public, max-age=60": time.Minute, "max-age=0": 5 * time.Second, "max-age=31536000": time.Hour} {
		inWorld(t, func(t *testing.T, w *world) {
			w.Handle(aura.WellKnownPath, Respond(200, having("one"), "Cache-Control", cacheControl, "Etag", `"1"`))
			w.start("http://site.test", "")
			first := w.latest.Load()
			w.Handle(aura.WellKnownPath, Respond(304, ""))
			w.after(every)
			Equal(t, w.Hits(aura.WellKnownPath)[1].Header.Get("If-None-Match"), `"1"`)
			Equal(t, w.latest.Load() == first, true)
			w.Handle(aura.WellKnownPath, Respond(200, having("two")))
			Equal(t, w.after(every-time.Second), "one")
			Equal(t, w.after(time.Second), "two")
		})
	}
}

func TestFreshnessCountsAgeAndNoCache(t *testing.T) {
	for _, c := range []struct {
		cacheControl, age string
		want              time.Duration
	}{
		{"max-age=600", "0", 10 * time.Minute},
		{"max-age=600", "540", time.Minute},
		{"max-age=600", "540, 3", time.Minute},
		{"max-age=600", "99999999999999999999", shortestAge},
		{"max-age=600", "-5", 10 * time.Minute},
		{"max-age=86400", "7200", time.Hour},
		{"", "240", time.Minute},
		{"max-age=600, no-cache", "", shortestAge},
		{`Max-Age="600",NO-STORE`, "", shortestAge},
		{`no-cache="Set-Cookie", s-maxage=9, max-age="600"`, "", 10 * time.Minute},
	} {
		Equal(t, freshFor(http.Header{"Cache-Control": {c.cacheControl}, "Age": {c.age}}), c.want)
	}
}

func TestRetryAfterHoldsBackEveryFetch(t *testing.T) {
	for _, status := range []int{429, 503} {
		inWorld(t, func(t *testing.T, w *world) {
			w.Handle(aura.WellKnownPath, Respond(status, "", "Retry-After", "90"))
			w.start("http://site.test", "")
			w.Handle(aura.WellKnownPath, nil)
			w.source.RequestRefresh()
			Equal(t, w.after(89*time.Second), "nothing")
			Equal(t, w.after(time.Second), "one")
		})
	}
}

func TestRequestedRefreshesFetchAtMostOnceInFiveSeconds(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.start("http://site.test", "")
		for range 90 {
			w.source.RequestRefresh()
			w.after(100 * time.Millisecond)
		}
		Equal(t, len(w.Hits(aura.WellKnownPath)), 3) // the first, and those at 0 s and 5 s
	})
}

func TestTheLastGoodCopyServes(t *testing.T) {
	for _, outage := range []http.HandlerFunc{Respond(500, ""), Respond(200, `{"protocol":`), Stall} {
		inWorld(t, func(t *testing.T, w *world) {
			w.start("http://site.test", "")
			w.Handle(aura.WellKnownPath, outage)
			Equal(t, w.after(time.Hour), "one")
			w.start("http://site.test", "")
			Equal(t, w.after(0), "one")
		})
	}
}

func TestAStartSettlesOnceTheSiteHasAnsweredOrHadItsMoment(t *testing.T) {
	for delay, want := range map[time.Duration]string{grace / 2: "150ms two", 2 * grace: "300ms one"} {
		inWorld(t, func(t *testing.T, w *world) {
			w.start("http://site.test", "")
			w.Handle(aura.WellKnownPath, func(rw http.ResponseWriter, r *http.Request) {
				time.Sleep(delay)
				Respond(200, having("two"))(rw, r)
			})
			began := time.Now()
			w.start("http://site.test", "")
			<-w.source.Serving()
			Equal(t, time.Since(began), 0)
			<-w.source.Settled()
			Equal(t, fmt.Sprint(time.Since(began), " ", w.after(0)), want)
			Equal(t, w.after(delay), "two")
		})
	}
}

// The sample must open in every release.
func TestTheStoredSampleOfVersion1Opens(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		Must(t, os.CopyFS(w.dir, os.DirFS(Testdata(t, "home-v1/manifests"))))
		w.Handle(aura.WellKnownPath, Drop)
		w.start("http://site.test", "")
		Equal(t, w.after(0), "one")
	})
}

func TestANewerCopyIsLeftUntouched(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.start("http://site.test", "")
		paths, _ := filepath.Glob(filepath.Join(w.dir, "*"))
		WriteText(t, paths[0], `{"version":2,"base":{}}`)
		w.start("http://site.test", "")
		Equal(t, w.after(0), "one")
		Equal(t, ReadText(t, paths[0]), `{"version":2,"base":{}}`)
	})
}

func TestPin(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		pin := func(id string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(having(id)))) }
		w.start("http://site.test", pin("one"))
		w.Publish(having("two"))
		Equal(t, w.after(time.Hour), "one")
		Contains(t, w.source.Err(), pin("two"), "not the pin")
		w.start("http://site.test", pin("three"))
		Equal(t, w.after(time.Minute), "nothing")
	})
}

func TestAHalfDonePublishKeepsTheLastRevision(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.PublishSplit(Ferry(t), Revision("a"))
		w.start("http://site.test", "")
		next := strings.ReplaceAll(Ferry(t), `"login"`, `"enter"`)
		index, _ := Split(next, Revision("b"))
		w.Publish(index)
		Equal(t, w.after(time.Hour), "login")
		Contains(t, w.source.Err(), "half done")
		w.start("http://site.test", "")
		Equal(t, w.after(0), "login")
		w.PublishSplit(next, Revision("b"))
		Equal(t, w.after(time.Minute), "enter")
	})
}

func TestActionFilesComeOnlyFromTheIndexsOrigin(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.PublishSplit(Ferry(t), Revision("a"))
		w.Publish(strings.Replace(w.Manifest(), `"aura/actions/login.json"`, `"http://other.test/.well-known/aura/actions/login.json"`, 1))
		w.start("http://site.test", "")
		Contains(t, w.latest.Load().Manifest.LeftOut, "login", "not beside the manifest")
		Equal(t, len(w.Hits("/.well-known/aura/actions/login.json")), 0)
	})
}

func TestAPathIsTriedAgainAtEachStartAndNeverGivenUp(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for _, step := range []struct {
			status int
			want   string
		}{{404, "one"}, {200, "shop"}, {404, "shop"}} {
			w.Handle("/shop"+aura.WellKnownPath, Respond(step.status, having("shop")))
			w.start("http://site.test/shop", "")
			Equal(t, w.after(time.Second), step.want)
		}
	})
}

func newClient(t *testing.T, opts upstream.Options) *upstream.Client {
	t.Helper()
	c, err := upstream.NewClient(opts)
	Must(t, err)
	t.Cleanup(c.Close)
	return c
}
