package bridge_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"strings"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/demo"
)

// A real server passes os.Stdin, and sets Options.Home to keep sign-ins.
func Example() {
	site := httptest.NewServer(demo.NewSite())
	defer site.Close()
	stdin := strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`)

	b, err := bridge.New(bridge.Options{Sites: []bridge.Site{{Name: "blog", URL: site.URL}}})
	if err != nil {
		log.Print(err)
		return
	}
	defer b.Close()
	if err := b.ServeStdio(context.Background(), stdin, os.Stdout); err != nil {
		log.Print(err)
	}
	// Output: {"jsonrpc":"2.0","id":1,"result":{}}
}

func ExampleBridge_Call() {
	site := httptest.NewServer(demo.NewSite())
	defer site.Close()
	b, err := bridge.New(bridge.Options{Sites: []bridge.Site{{Name: "blog", URL: site.URL}}})
	if err != nil {
		log.Print(err)
		return
	}
	defer b.Close()

	ann, bob := bridge.WithUser(context.Background(), "ann"), bridge.WithUser(context.Background(), "bob")
	if err := b.SignIn(ann, "blog",
		bridge.Credentials{Arguments: []byte(`{"email": "demo@aura.dev", "password": "password123"}`)}); err != nil {
		log.Print(err)
	}
	fmt.Println(string(b.Call(ann, bridge.Call{Site: "blog", Capability: "get_profile"}).JSON()))
	fmt.Println(b.Call(bob, bridge.Call{Site: "blog", Capability: "get_profile"}).Failure.Code)
	// Output:
	// {"status":200,"data":{"email":"demo@aura.dev","name":"Demo author","bio":""}}
	// signed_out
}
