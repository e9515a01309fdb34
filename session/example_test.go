package session_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"

	"github.com/aura-mcp/aura-mcp/session"
)

func Example() {
	ctx := context.Background()
	s := session.New(session.Options{Store: session.NewMemoryStore(), Site: &url.URL{Scheme: "https", Host: "blog.example"}})
	now, err := s.Load(ctx)
	if err != nil {
		log.Fatal(err)
	}

	// Each request and its reply go through an exchange.
	exchange := now.Begin()
	signIn := httptest.NewRequest("POST", "https://blog.example/login", nil)
	exchange.Prepare(signIn)
	exchange.Receive(signIn, &http.Response{Header: http.Header{"Set-Cookie": {"sid=abc"}}})
	if now, err = exchange.Finish(ctx, session.Outcome{Event: session.SignedIn}); err != nil {
		log.Fatal(err)
	}

	next := httptest.NewRequest("GET", "https://blog.example/posts", nil)
	now.Begin().Prepare(next)
	fmt.Println(now.SignedIn(), next.Header.Get("Cookie"))
	// Output: true sid=abc
}
