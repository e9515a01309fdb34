package openapi_test

import (
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func posting(content string) string {
	return v3 + "paths: {/a: {post: {requestBody: {content: " + content + "}}}}"
}

var requests = []struct{ name, document, arguments, want string }{
	{"an operation's parameter replaces its path's",
		v3 + `paths: {/a: {parameters: [{in: query, name: q, schema: {type: array}}, {in: header, name: x-tag}],
          get: {parameters: [{in: query, name: q, explode: false, schema: {type: array}}]}}}`,
		`{"q":[1,2],"x-tag":"t"}`, "GET /a?q=1,2 X-Tag: t"},
	{"query styles",
		v3 + `paths: {/a: {get: {parameters: [{in: query, name: a, schema: {items: {}}},
          {in: query, name: b, style: pipeDelimited, schema: {type: array}}, {in: query, name: c, schema: {type: object}},
          {in: query, name: d, style: deepObject, schema: {anyOf: [{type: object}, {type: integer}]}},
          {in: query, name: e, content: {application/json: {schema: {type: object}}}}]}}}`,
		`{"a":[1,2],"b":[1,2],"c":{"x":1},"d":{"gt":1},"e":{"k":1}}`, `GET /a?a=1&a=2&b=1|2&x=1&d[gt]=1&e={"k":1}`},
	{"Swagger's collection formats",
		v2 + `paths: {"/a/{p}": {get: {parameters: [{in: path, name: p, type: array, collectionFormat: pipes},
          {in: query, name: a, type: array},
          {in: query, name: b, type: array, collectionFormat: multi}, {in: formData, name: c, type: string}]}}}`,
		`{"p":[1,2],"a":[1,2],"b":[1,2],"c":"x"}`, "GET /a/1|2?a=1,2&b=1&b=2&c=x"},
	{"path styles",
		v3 + `paths: {"/a{l}/b{m}": {get: {parameters: [{in: path, name: l, style: label},
          {in: path, name: m, style: matrix, explode: true, schema: {type: array}}]}}}`,
		`{"l":"json","m":[1,2]}`, "GET /a.json/b;m=1;m=2"},
	{"variables as routers write them",
		v3 + `paths: {"/{app.name}/{id:[0-9]+}/:kind/:literal/{odd name}/{key+}#other": {get: {parameters: [{in: path, name: kind}]}}}`,
		`{"app.name":"a","id":"1","kind":"k","odd name":"o","key":"x/y"}`, "GET /a/1/k/:literal/o/x/y"},
	{"a query in the path",
		v3 + `paths: {"/a?beta=true&v={v}": {get: {parameters: [{in: query, name: beta}, {in: query, name: v}, {in: query, name: n}]}}}`,
		`{"v":"2","n":1}`, "GET /a?beta=true&v=2&n=1"},
	{"one name in three places",
		v3 + `paths: {"/a/{id}": {get: {parameters: [{in: header, name: id}, {in: query, name: id}, {in: path, name: id}]}}}`,
		`{"id":"p","id_query":"q","id_header":"h"}`, "GET /a/p?id=q Id: h"},
	{"a name in the path and the body, and a parameter named body",
		v3 + `paths: {"/a/{slug}": {put: {parameters: [{in: query, name: body}],
          requestBody: {content: {application/json: {schema: {properties: {slug: {}}}}}}}}}`,
		`{"slug":"old","body_query":"q","body":{"slug":"new"}}`, `PUT /a/old?body=q Content-Type: application/json {"slug":"new"}`},
	{"JSON of several types", posting(`{text/xml: {}, multipart/form-data: {}, application/json: {schema: {properties: {x: {}}}}}`),
		`{}`, "POST /a Content-Type: application/json {}"},
	{"an optional body that has required members",
		v3 + `paths: {/a: {post: {requestBody: {required: false, content: {application/json: {schema: {properties: {x: {}}, ` +
			`required: [x]}}}}}}}`,
		`{}`, "POST /a"},
	{"a merge patch before other patches", posting(`{application/json-patch+json: {}, application/merge-patch+json: {}}`),
		`{"body":{"x":null}}`, `POST /a Content-Type: application/merge-patch+json {"x":null}`},
	{"an object of any type", posting(`{"*/*": {schema: {properties: {x: {}}, additionalProperties: true}}}`),
		`{"x":1,"more":2}`, `POST /a Content-Type: application/json {"x":1,"more":2}`},
	{"a choice", posting(`{application/json: {schema: {oneOf: [{properties: {x: {}}}, {properties: {y: {}}}]}}}`),
		`{"body":{"y":1}}`, `POST /a Content-Type: application/json {"y":1}`},
	{"a body on DELETE",
		v2 + `paths: {/a: {delete: {parameters: [{in: body, name: options, schema: {properties: {force: {}}}}]}}}`,
		`{"force":true}`, `DELETE /a Content-Type: application/json {"force":true}`},
	{"no body on GET", v3 + `paths: {/a: {get: {requestBody: {content: {application/json: {schema: {properties: {x: {}}}}}}}}}`,
		`{}`, "GET /a"},
	{"XML as text", posting(`{application/xml: {schema: {type: object}}}`),
		`{"body":"<a/>"}`, "POST /a Content-Type: application/xml <a/>"},
	{"an archive as a file", posting(`{application/x-tar: {}}`),
		`{"body":{"name":"a.tar","text":"tar"}}`, "POST /a Content-Type: application/x-tar tar"},
	{"a nested form",
		posting(`{application/x-www-form-urlencoded: {schema: {properties: {card: {type: object}}}, ` +
			`encoding: {card: {style: deepObject}}}}`),
		`{"card":{"n":1}}`, "POST /a Content-Type: application/x-www-form-urlencoded card%5Bn%5D=1"},
	{"multipart where JSON cannot carry the file",
		posting(`{application/json: &m {schema: {properties: {f: {type: string, format: binary}}}}, multipart/form-data: *m}`),
		`{"f":{"name":"a.txt","text":"hi"}}`, `POST /a Content-Type: multipart/form-data; boundary= -- ` +
			`Content-Disposition: form-data; name="f"; filename="a.txt" Content-Type: text/plain; charset=utf-8 hi ----`},
	{"Swagger's form",
		v2 + `paths: {/a: {post: {parameters: [{in: formData, name: ids, type: array}, {in: formData, name: x, type: string}]}}}`,
		`{"ids":[1,2],"x":"y"}`, "POST /a Content-Type: application/x-www-form-urlencoded ids=1,2&x=y"},
	{"a reply that is not plain JSON",
		v3 + `paths: {/a: {get: {responses: {200: {content: {text/csv: {}, application/vnd.api+json: {}}}, ` +
			`404: {content: {text/html: {}}}}}}}`,
		`{}`, "GET /a Accept: application/vnd.api+json, text/csv, */*;q=0.8"},
	{"parameters beside a path's $ref",
		v31 + "i: {get: {}, parameters: [{in: query, name: a}]}\npaths: {/a: {$ref: '#/i', parameters: [{in: query, name: b}]}}",
		`{"a":1,"b":2}`, "GET /a?a=1&b=2"},
	{"slashes that a pattern or an extension asks for",
		v3 + `paths: {"/{a}/{b}/{c}": {get: {parameters: [{in: path, name: a, schema: {pattern: '^rooms/[^/]+$'}},
          {in: path, name: b, x-ms-skip-url-encoding: true}, {in: path, name: c, allowReserved: true}]}}}`,
		`{"a":"rooms/1","b":"x/y","c":"p/q"}`, "GET /rooms/1/x/y/p/q"},
	{"slashes that a pattern only allows, forbids, or has in a URN",
		v3 + `paths: {"/{a}/{b}/{c}": {get: {parameters: [{in: path, name: a, schema: {pattern: '^[a-z/]+$'}},
          {in: path, name: b, schema: {pattern: '^(?!/)[^/]*.*'}}, {in: path, name: c, schema: {pattern: 'urn:\w+/\w+'}}]}}}`,
		`{"a":"a/b","b":"x/y","c":"urn:p/q"}`, "GET /a%2Fb/x%2Fy/urn:p%2Fq"},
	{"allowReserved keeps escapes, and adds no parameter",
		v3 + `paths: {/a: {get: {parameters: [{in: query, name: a, allowReserved: true}, {in: query, name: b}]}}}`,
		`{"a":"%41/100%&c=1#","b":"%41"}`, "GET /a?a=A/100%%26c=1#&b=%41"},
	{"a querystring of fields",
		v32 + `paths: {/a: {get: {parameters: [{in: querystring, name: q,
          content: {application/x-www-form-urlencoded: {schema: {properties: {x: {}, y: {}}}}}}]}}}`,
		`{"q":{"x":1,"y":[2,3]}}`, "GET /a?x=1&y=2&y=3"},
	{"a querystring of JSON",
		v32 + `paths: {/a: {get: {parameters: [{in: querystring, name: q, content: {application/json: {schema: {type: object}}}}]}}}`,
		`{"q":{"x":1}}`, `GET /a?{"x":1}`},
	{"a media type by reference",
		v32 + "m: {schema: {properties: {x: {}}}}\npaths: {/a: {post: {requestBody: {content: {application/json: {$ref: '#/m'}}}}}}",
		`{"x":1}`, `POST /a Content-Type: application/json {"x":1}`},
	{"an empty consumes",
		v2 + "consumes: [text/xml]\npaths: {/a: {post: {consumes: [], parameters: [{in: body, name: b, schema: {properties: {x: {}}}}]}}}",
		`{"x":1}`, `POST /a Content-Type: application/json {"x":1}`},
	{"parts with no type are files in 3.1",
		strings.Replace(posting(`{multipart/form-data: {schema: {properties: {f: {items: {}}}}}}`), v3, v31, 1),
		`{"f":[{"name":"a.txt","text":"hi"}]}`, `POST /a Content-Type: multipart/form-data; boundary= -- ` +
			`Content-Disposition: form-data; name="f"; filename="a.txt" Content-Type: text/plain; charset=utf-8 hi ----`},
	{"a part with no type is a file by its media type",
		posting(`{multipart/form-data: {schema: {properties: {f: {}}}, encoding: {f: {contentType: image/png}}}}`),
		`{"f":{"name":"a","text":"hi"}}`, `POST /a Content-Type: multipart/form-data; boundary= -- ` +
			`Content-Disposition: form-data; name="f"; filename="a" Content-Type: image/png hi ----`},
	{"JSON parts: a style does not undo one, and JSON text is not quoted",
		posting(`{multipart/form-data: {schema: {properties: {a: {type: object}, b: {type: string, contentMediaType: application/json}}},
          encoding: {a: {contentType: application/json, style: form}, b: {contentType: application/json}}}}`),
		`{"a":{"x":1},"b":"[1]"}`, `POST /a Content-Type: multipart/form-data; boundary= -- ` +
			`Content-Disposition: form-data; name="a" Content-Type: application/json {"x":1} -- ` +
			`Content-Disposition: form-data; name="b" Content-Type: application/json [1] ----`},
	{"an Accept parameter", v3 + `paths: {/a: {get: {parameters: [{in: header, name: accept, schema: {default: "application/x;v=2"}}]}}}`,
		`{}`, "GET /a Accept: application/x;v=2"},
}

func TestRequests(t *testing.T) {
	for _, c := range requests {
		t.Run(c.name, func(t *testing.T) {
			Equal(t, convert(t, c.document, conversion.Options{}).request(t, "https://site.test", c.arguments), c.want)
		})
	}
}

func TestRequestsGoToTheSite(t *testing.T) {
	const path = "\npaths: {/a: {get: {}}}"
	own := func(url string) string {
		return v3 + "servers: [{url: 'https://api.test/v1/'}]\npaths: {/a: {servers: [{url: /unused}], get: {servers: [{url: '" +
			url + "'}]}}}"
	}
	for _, c := range []struct{ document, sitePath, want string }{
		{v3 + path, "/app", "/app/a"},
		{v2 + "host: other.test\nbasePath: /api/" + path, "", "/api/a"},
		{v3 + "servers: [{url: /api/v1}]" + path, "/api/v1", "/api/v1/a"},
		{v3 + "servers: [{url: /git/api/v1}]" + path, "/git", "/git/api/v1/a"},
		{v3 + "servers: [{url: /api}]" + path, "/myapi", "/myapi/api/a"},
		{v3 + "servers: [{url: v1.2}]" + path, "", "/v1.2/a"},
		{v3 + "servers: [{url: 'api.test/v1'}]" + path, "", "/v1/a"},
		{v3 + "servers: [{url: 'https://<host>:<port>/v1'}]" + path, "", "/v1/a"},
		{v3 + "servers: [{url: '{scheme}://{host}:{port}/{v}', variables: {port: {default: 80}, v: {default: v2}}}]" + path, "", "/v2/a"},
		{v3 + "servers: [{url: 'https://demo.test/demo'}, {url: 'https://site.test/live'}]" + path, "", "/live/a"},
		{v3 + "servers: [{url: /v1}, {url: /v2}]" + path, "/v2", "/v2/a"},
		{v3 + "servers: [{url: '/t/{id}/v1', variables: {id: {default: yours}}}]" + path, "/t/acme", "/t/acme/v1/a"},
		{v3 + "servers: [{url: '/{env}/api', variables: {env: {default: live, enum: [live, test]}}}]" + path, "/test", "/test/api/a"},
		{v3 + "servers: [{url: 'https://site.test/{org}', variables: {org: {default: yours}}}]" + path, "/acme", "/acme/a"},
		{v3 + "servers: [{url: '{root}/{v}', variables: {root: {default: 'https://a.test'}, v: {default: v1}}}]" + path, "/v2", "/v2/a"},
		{v3 + "servers: [{url: '/{v}', variables: {v: {default: v1}}}]" + path, "/prefix", "/prefix/v1/a"},
		{v3 + "servers: [{url: 'https://site.test/{v}', variables: {v: {default: v1}}}]" + path, "/prefix", "/prefix/v1/a"},
		{own("https://api.test/v2"), "", "/v2/a"},
		{own("https://api.test/v2"), "/x/v1", "/x/v2/a"},
		{own("https://files.test/v1"), "", "https://files.test/v1/a"},
		{v3 + "paths: {/a: &p {servers: [{url: 'https://api.test/v1'}], get: {}}, /b: *p}", "", "/v1/a"},
	} {
		site := "https://site.test" + c.sitePath
		Equal(t, convert(t, c.document, conversion.Options{Site: parseURL(site)}).request(t, site, "{}"), "GET "+c.want)
	}
}

func TestCredentialsAreNoArguments(t *testing.T) {
	made := convert(t, v2+`securityDefinitions: {key: {type: apiKey, in: query, name: key}}
paths:
  /a:
    post:
      parameters: [{in: query, name: key}, {in: header, name: authorization}, {in: header, name: token}, {in: formData, name: token},
        {in: header, name: X-API-Key}, {in: header, name: Content-type}, {in: cookie, name: sid},
        {in: header, name: Lock-Token}, {in: query, name: page_token}]`, conversion.Options{})
	Equal(t, find(t, made.manifest.Capabilities[0].Parameters, "/properties"), `{"Lock-Token":{},"page_token":{}}`)
}

func TestHowATokenIsSent(t *testing.T) {
	const key = "{type: apiKey, in: header, name: Authorization, description: "
	for schemes, want := range map[string]aura.SendToken{
		"a: {type: http, scheme: bearer}, b: {type: apiKey, in: header, name: X-Key}":       {},
		"a: {type: http, scheme: bearer}, used: {type: apiKey, in: header, name: X-Key}":    {Header: "X-Key"},
		"a: {type: apiKey, in: cookie, name: sid}, b: {type: apiKey, in: query, name: key}": {Query: "key"},
		"a: {type: apiKey, in: cookie, name: sid}, b: {type: http, scheme: basic}":          {Cookie: "sid"},
		"a: {type: apiKey, in: header, name: 'not a name'}":                                 {},
		"a: {type: http, scheme: Token}":                                                    {Header: "Authorization", Prefix: "Token"},
		"a: " + key + `'Tokens must be prepended with "token" and a space'}`:                {Header: "Authorization", Prefix: "token"},
		"a: " + key + "'Send `Key <your key>`'}":                                            {Header: "Authorization", Prefix: "Key"},
		"a: " + key + "A bearer token}":                                                     {Header: "Authorization", Prefix: "Bearer"},
		"a: " + key + "Your key}":                                                           {Header: "Authorization"},
	} {
		made := convert(t, v3+"security: [{used: []}]\npaths: {/a: {get: {}}}\ncomponents: {securitySchemes: {"+schemes+"}}",
			conversion.Options{})
		Equal(t, made.manifest.SendToken, want)
	}
}

func TestOAuthSchemes(t *testing.T) {
	const in3 = v3 + "paths: {/a: {get: {}}}\ncomponents:\n securitySchemes:\n  o: "
	for document, want := range map[string]*conversion.OAuth{
		in3 +
			"{type: oauth2, flows: {authorizationCode: {authorizationUrl: /auth, tokenUrl: 'https://id.test/t', scopes: {read: Read}}}}": {
			AuthorizeURL: "https://site.test/auth", TokenURL: "https://id.test/t", Grant: "code", Scopes: []string{"read"}},
		in3 + "{type: openIdConnect, openIdConnectUrl: 'https://id.test/a/.well-known/openid-configuration'}": {
			Issuer: "https://id.test/a", Grant: "code"},
		in3 + "{type: oauth2, flows: {implicit: {authorizationUrl: /auth}}}": nil,
		v2 + "paths: {/a: {get: {}}}\nsecurityDefinitions: {o: {type: oauth2, flow: application, tokenUrl: token}}": {
			TokenURL: "https://site.test/token", Grant: "client_credentials", Scopes: []string{}},
	} {
		Equal(t, convert(t, document, conversion.Options{Site: parseURL("https://site.test")}).SignIn.OAuth, want)
	}
}
