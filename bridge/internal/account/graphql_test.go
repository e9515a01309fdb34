package account_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/bridge/internal/rig"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

const shopSchema = `
type Cart { total: Int } type EmptyError { why: String } union Paid = Cart | EmptyError
type Session { token: String } type User { name: String }
type Query { me: User, payments: [Int] }
type Mutation { fill: Paid, login(name: String!, password: String!): Session }`

func shop(t *testing.T, schema string, change func(*bridge.Site)) (*Site, *rig.Rig) {
	site := NewSite(t, "")
	config := bridge.Site{URL: site.URL, GraphQL: "/gql", Manifest: WriteText(t, filepath.Join(t.TempDir(), "shop.graphql"), schema)}
	if change != nil {
		change(&config)
	}
	return site, rig.Serve(t, config)
}

func TestWhatAGraphQLReplyMeans(t *testing.T) {
	site, r := shop(t, shopSchema, nil)
	agent := r.Connect()
	coded := func(code string) string { return `{"errors":[{"message":"No","extensions":{"code":"` + code + `"}}]}` }
	for _, c := range []struct {
		status           int
		body, code, want string
	}{
		{200, `{"data":{"fill":{"total":3}},"errors":[]}`, "", `"data":{"total":3}`},
		{200, `{"data":{"fill":{"total":3}},"errors":[{"message":"No"}]}`, "site_error",
			`{"errors":[{"message":"No"}],"data":{"total":3}}`},
		{200, `{"data":{"fill":{"__typename":"EmptyError"}}}`, "site_error", "A part of the call may have been done"},
		{400, `{"errors":[{"message":"No"}]}`, "site_error", `"data":null`},
		{200, coded("UNAUTHENTICATED"), "signed_out", "needs a sign-in"},
		{200, coded("FORBIDDEN"), "site_error", "a sign-in may help"},
		{200, `{"ok":true}`, "site_error", `{"ok":true}`},
		{200, `<html>Welcome`, "site_error", "a web page"},
		{204, ``, "site_error", "204"},
	} {
		site.Handle("/gql", Respond(c.status, c.body))
		before := len(site.Hits("/gql"))
		Contains(t, agent.Fails(c.code, "fill", `{}`).Text, c.want)
		Equal(t, len(site.Hits("/gql")), before+1)
	}
}

func TestAListOfMutationsStopsAtAnErrorInA200(t *testing.T) {
	site, r := shop(t, shopSchema, nil)
	site.Handle("/gql", Respond(200, `{"data":{"fill":{"__typename":"EmptyError"}}}`))
	Contains(t, r.Connect().Fails("site_error", "aura_call", `{"tool":"fill","each":[{},{}]}`).Text, "Call 2 was not sent")
	Equal(t, len(site.Hits("/gql")), 1)
}

func TestAQueryIsAReadWhateverItsName(t *testing.T) {
	site, r := shop(t, shopSchema, func(s *bridge.Site) { s.ReadOnly = true })
	site.Handle("/gql", func(w http.ResponseWriter, _ *http.Request) {
		site.Handle("/gql", Respond(200, `{"data":{"payments":[1]}}`))
		w.WriteHeader(http.StatusBadGateway)
	})
	agent := r.Connect()
	Equal(t, agent.Names(), []string{"login", "me", "payments"})
	Equal(t, string(agent.OK("aura_read", `{"tool":"payments"}`).Data), "[1]")
	Contains(t, agent.OK("aura_describe", `{"query":"Paid"}`).Data, "union Paid = Cart | EmptyError")
	var saved strings.Builder
	r.Call(t.Context(), bridge.Call{Capability: "payments", Output: &saved})
	Equal(t, saved.String(), "[1]")
}

func TestALoginMutationGivesItsTokenInAnyPlace(t *testing.T) {
	const token = "a-token-of-the-shop"
	for name, c := range map[string]struct {
		result, value string
		login         bridge.Login
	}{
		"a member":  {"Session", `{"token":"` + token + `"}`, bridge.Login{}},
		"bare":      {"String", `"` + token + `"`, bridge.Login{}},
		"a header":  {"Session", `{"token":null}`, bridge.Login{TokenHeader: "Shop-Token"}},
		"the value": {"String", `"` + token + `"`, bridge.Login{TokenPointer: "/data/login"}},
	} {
		t.Run(name, func(t *testing.T) {
			site, r := shop(t, strings.Replace(shopSchema, "): Session", "): "+c.result, 1), func(s *bridge.Site) { s.Login = c.login })
			site.Handle("/gql", func(w http.ResponseWriter, r *http.Request) {
				switch body, _ := io.ReadAll(r.Body); {
				case strings.Contains(string(body), "wrong"):
					Respond(200, `{"errors":[{"message":"No such user"}]}`)(w, r)
				case strings.Contains(string(body), "login"):
					Respond(200, `{"data":{"login":`+c.value+`}}`, "Shop-Token", token)(w, r)
				case r.Header.Get("Authorization") == "Bearer "+token:
					Respond(200, `{"data":{"me":{"name":"ann"}}}`)(w, r)
				default:
					Respond(200, `{"data":{"me":null,"payments":null}}`)(w, r)
				}
			})
			proof, err := r.SignInWithProof(t.Context(), "",
				bridge.Credentials{Arguments: json.RawMessage(`{"name":"ann","password":"right"}`)})
			Must(t, err)
			Equal(t, proof.Checked, true)
			agent := r.Connect()
			agent.Fails("signed_out", "login", `{"name":"ann","password":"wrong"}`)
			agent.Fails("invalid_arguments", "login", `{"name":"ann","password":"right","select":"mine: token"}`)
			Lacks(t, agent.OK("login", `{"name":"ann","password":"right"}`).Text, token)
			Contains(t, agent.OK("me", `{}`).Data, "ann")
		})
	}
}

func TestAProofTellsARefusalFromAnotherError(t *testing.T) {
	site, r := shop(t, shopSchema, nil)
	site.Handle("/gql", Respond(200, `{"errors":[{"message":"Give first or last"}]}`))
	proof, err := r.SignInWithProof(t.Context(), "", bridge.Credentials{Token: "some-token"})
	Must(t, err)
	Equal(t, proof, bridge.Proof{Why: "me reported an error, just as it does with no sign-in"})
	site.Handle("/gql", Respond(200, `{"errors":[{"message":"No","extensions":{"code":"FORBIDDEN"}}]}`))
	_, err = r.SignInWithProof(t.Context(), "", bridge.Credentials{Token: "some-token"})
	Contains(t, fmt.Sprint(err), "refused the sign-in")
}
