package gql_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"pgregory.net/rapid"

	"github.com/aura-mcp/aura-mcp/internal/base/gql"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

const library = `
interface Node { id: ID! }
interface Funded { budget: Int }
enum Order { NEW OLD }
input Range { from: Int, to: Int }
type Author { name: String!, salary: Int }
type Book implements Node {
  id: ID!, title: String!, isbn: String @deprecated, page(number: Int!): String, author: Author
  reviews(order: Order, range: Range, word: String): [String!]!
}
type Film { title: String, minutes: Int }
type LateError { days: Int }
type LogError { text: String }
union Item = Book | Film | LateError
type PageInfo { hasNextPage: Boolean!, endCursor: String }
type Edge { cursor: String!, node: Book }
type Books { totalCount: Int, edges: [Edge], nodes: [Book], pageInfo: PageInfo! }
type Listing { count: Int, results: [Author] }
type Problem { message: String }
type LendPayload { book: Book, history(last: Int): [Book], userErrors: [Problem!]!, query: Query }
type BackPayload { book: Book, outcome: Item }
type OldPayload { clientMutationId: String, author: Author @deprecated }
type BarePayload { query: Query }
type ShelfMutation { empty: Boolean, rename(to: String!): Boolean }
type Query implements Node & Funded {
  id: ID!, budget: Int, node(id: ID!): Node, book(id: ID!, v1: Int): Book, books(after: String): Books, authors: Listing, items: [Item]
}
type Mutation { lend(id: ID!): LendPayload, lendAll: [LendPayload], back: BackPayload
  old: OldPayload, bare: BarePayload, shelf: ShelfMutation }`

func field(t T, name string) gql.Field {
	schema, err := gql.Parse(library)
	Must(t, err)
	f, err := schema.Field(gql.Query, name)
	if err != nil {
		f, err = schema.Field(gql.Mutation, name)
	}
	Must(t, err)
	return f
}

func TestTheUsualSelection(t *testing.T) {
	for name, want := range map[string]string{
		"budget":  `query { budget }`,
		"book":    `query { book { id title reviews } }`,
		"books":   `query { books { totalCount nodes { id title reviews } pageInfo { hasNextPage endCursor } } }`,
		"authors": `query { authors { count results { name salary } } }`,
		"node":    `query { node { __typename id } }`,
		"items":   `query { items { __typename ... on Book { id title reviews } ... on Film { minutes } ... on LateError { days } } }`,
		"lend":    `mutation { lend { book { id title reviews } userErrors { message } } }`,
		"old":     `mutation { old { clientMutationId author { name salary } } }`,
		"bare":    `mutation { bare { __typename } }`,
	} {
		body, err := field(t, name).Request(nil, " ")
		Must(t, err)
		Equal(t, jsondoc.ParseObject(body).Text("query"), want)
	}
}

func TestEachValueGoesAsAVariable(t *testing.T) {
	body, err := field(t, "book").Request(jsondoc.ParseObject([]byte(`{"id":"\"} x","v1":null}`)),
		`new: reviews(order: NEW, range: {from: 1}, word: "é\"") page(number: 2) page(number: 2) # a comment`)
	Must(t, err)
	Equal(t, string(body), `{"query":"query($id: ID!, $v1: Int, $v1_: Order, $v2: Range, $v3: String, $v4: Int!) { book(id: $id, v1: $v1) `+
		`{ new: reviews(order: $v1_, range: $v2, word: $v3) page(number: $v4) page(number: $v4) } }",`+
		`"variables":{"id":"\"} x","v1":null,"v1_":"NEW","v2":{"from":1},"v3":"é\"","v4":2}}`)
}

func TestASelectionGainsWhatTellsOfAFailureOrOfMorePages(t *testing.T) {
	for _, c := range [][3]string{
		{"lend", "{ book { id } }", "book { id } userErrors { message }"},
		{"lendAll", "book { id }", "book { id } userErrors { message }"},
		{"back", "book { id }", "book { id } outcome { __typename ... on Book { id title reviews } ... on Film { minutes } " +
			"... on LateError { days } }"},
		{"books", "nodes { id }", "nodes { id } pageInfo { hasNextPage endCursor }"},
		{"items", "... on Film { minutes }", "__typename ... on Film { minutes }"},
	} {
		body, err := field(t, c[0]).Request(nil, c[1])
		Must(t, err)
		Contains(t, body, "{ "+c[2]+" }")
	}
}

func TestASelectionIsRefusedWithItsCause(t *testing.T) {
	for _, c := range [][3]string{
		{"book", "titel", `Cannot query field "titel" on type "Book". Did you mean "title"?`},
		{"book", "page", `"number" of type "Int!" is required`},
		{"book", "author", "must have a selection of subfields"},
		{"book", "title {", "broken GraphQL"},
		{"book", "id } query Other { budget", "closes a brace"},
		{"book", "id } fragment F on Book { id", "closes a brace"},
		{"book", "...F", `Unknown fragment "F"`},
		{"book", "page(number: $id)", "is given a variable"},
		{"book", "reviews(range: {from: $id})", "is given a variable"},
		{"book", "title @skip(if: true)", "@skip"},
		{"book", "... @defer { title }", "@defer"},
		{"book", "author { name: salary }", "the alias name is the name of another field"},
		{"items", "... on Film { days: minutes }", "the alias days"},
		{"items", "... on Film { __typename: title }", "__typename"},
		{"lend", "query { budget }", "other operations"},
		{"node", "... on Query { budget }", "other operations"},
		{"node", "... on Query { __schema { types { name } } }", "__schema"},
		{"node", "... on Funded { budget }", "other operations"},
		{"budget", "id", "has no fields"},
		{"shelf", "", "names the mutation to run"},
		{"book", strings.Repeat("id ", gql.MaxSelectTokens), "limit of 2000"},
		{"book", strings.Repeat(" x", gql.MaxSelectBytes), "limit of 16 KiB"},
		{"book", strings.Repeat("... {", gql.MaxSelectDepth), "limit of 15 levels"},
	} {
		_, err := field(t, c[0]).Request(nil, c[1])
		Contains(t, fmt.Sprint(err), "select cannot be used", c[2])
	}
}

func TestWhateverIsSentIsOneValidCallOfItsOwnField(t *testing.T) {
	judge := gqlparser.MustLoadSchema(&ast.Source{Input: library})
	lend := field(t, "lend")
	inner := rapid.SampledFrom([]string{
		"id", "title", "x: title", "author { name }", `reviews(word: "planted")`, "page(number: 4242)", "... on Node { id }",
		"}", "{", "} query {", "} } mutation { old {", "budget", "#", "\n", `"`, "$id",
	})
	Property(t, func(t *rapid.T) {
		selection := "book { " + strings.Join(rapid.SliceOfN(inner, 1, 4).Draw(t, "words"), " ") + " }"
		body, err := lend.Request(jsondoc.NewObject("id", "1"), selection)
		if err != nil {
			return
		}
		query := jsondoc.ParseObject(body).Text("query")
		document, faults := gqlparser.LoadQueryWithRules(judge, query, nil)
		Equal(t, len(faults), 0)
		Equal(t, len(document.Operations), 1)
		Equal(t, len(document.Operations[0].SelectionSet), 1)
		Lacks(t, query, "planted", "4242", "budget", "old")
	})
}

func TestOnlyAUnionsMemberIsAnError(t *testing.T) {
	schema := field(t, "items").Schema
	for value, want := range map[string]bool{
		`[{"__typename":"Film"},{"a":{"__typename":"LateError"}}]`: true,
		`{"__typename":"LogError"}`:                                false,
		`{"title":"\"__typename\":\"LateError\""}`:                 false,
	} {
		Equal(t, schema.HasErrorMember(jsondoc.Raw(value)), want)
	}
}

func TestWhichMutationsOnlyHoldOthers(t *testing.T) {
	for sdl, want := range map[string]bool{
		`m: PageMutation } type PageMutation { flush: Boolean }`:                                     true,
		`m(id: ID!): IssueOps } type IssueOps { close: Boolean }`:                                    true,
		`m: Admin } type Admin { ban(id: ID!): Boolean }`:                                            true,
		`m(id: ID!): Page } type Page { delete: Boolean }`:                                           true,
		`m(id: ID!): Repo } type Repo { id: ID, deleteBranch(name: ID): ID }`:                        true,
		`m(id: ID!): Admin } type Admin { archive: Boolean }`:                                        true,
		`m(id: ID!): Order } type Order { id: ID, mergeCommit: ID, paymentMethods(first: Int): ID }`: false,
		`m(id: ID!): SaveMutation } type SaveMutation { ok: Boolean }`:                               false,
		`m(id: ID!): Made } type Made { deletedId: ID, edge(order: Int): String }`:                   false,
		`m: User } type User { id: ID, posts(first: Int): [String], removeAt: String }`:              false,
	} {
		schema, err := gql.Parse("type Mutation { " + sdl)
		Must(t, err)
		if schema.Fields(gql.Mutation)[0].IsGroup() != want {
			t.Errorf("%s: want %v", sdl, want)
		}
	}
}

func FuzzSelection(f *testing.F) {
	f.Add(`a: reviews(range: {from: 1}) ... on Node { id }`)
	book := field(f, "book")
	f.Fuzz(func(t *testing.T, selection string) {
		if body, err := book.Request(nil, selection); err == nil && jsondoc.ParseObject(body) == nil {
			t.Errorf("the body is no JSON: %s", body)
		}
	})
}
