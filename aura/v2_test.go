package aura_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/aura-mcp/aura-mcp/aura"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func loader(files map[string]string) aura.Loader {
	return func(href string) ([]byte, error) {
		if file, ok := files[href]; ok {
			return []byte(file), nil
		}
		return nil, errors.New("no such file")
	}
}

func TestV2BothFormsGiveTheSameRequests(t *testing.T) {
	index, files := Split(Ferry(t), Revision("a"))
	published, err := aura.Parse([]byte(index), loader(files))
	Must(t, err)
	for _, m := range []*aura.Manifest{parse(t, Ferry(t)), published} {
		for i, c := range []struct{ arguments, want string }{
			{`{"body":{"user":"u","password":"p"}}`, `POST /session {"user":"u","password":"p"}`},
			{`{"query":{"port":["a","b"]},"header":{"language":"gd"}}`, "GET /sailings?port=a&port=b [Accept-Language: gd]"},
			{`{"path":{"ref":"x/1"},"header":{"token":"the model's"},"body":{"seats":2}}`,
				`PATCH /bookings/x%2F1 [Authorization: Bearer t&k] {"seats":2}`},
			{`{}`, "GET /timetable?api_key=t%26k"},
		} {
			r, err := m.Capabilities[i].NewRequest(base, json.RawMessage(c.arguments))
			Must(t, err)
			m.Capabilities[i].Authorize(r, "t&k")
			Equal(t, strings.Replace(wire(r, nil), FerryOrigin, "", 1), c.want)
		}
		login, change := m.Capabilities[0], m.Capabilities[2]
		Equal(t, login.Credentials, []string{"/pass", "/renew"})
		Equal(t, change.HighRisk, true)
		Equal(t, change.Failures, map[int]aura.Advice{401: {Reason: "no_pass", Resolve: "login"}})
		Lacks(t, change.Parameters, "token", "header")
	}
}

func TestV2RefusesMixedRevisions(t *testing.T) {
	index, files := Split(Ferry(t), Revision("a"))
	_, newer := Split(Ferry(t), Revision("b"))
	const href = "aura/actions/login.json"
	files[href] = newer[href]
	_, err := aura.Parse([]byte(index), loader(files))
	Contains(t, err, href, "another revision")

	delete(files, href)
	m, err := aura.Parse([]byte(index), loader(files))
	Must(t, err)
	Contains(t, m.LeftOut, "login", "no such file")
}

func TestV2State(t *testing.T) {
	const blocked, all = `[{"id":"change_booking","availability":"blocked"},{"id":"login","availability":"available"}]`, "login " +
		"list_sailings change_booking get_timetable"
	index, files := Split(Ferry(t), Revision("a"))
	m, err := aura.Parse([]byte(index), loader(files))
	Must(t, err)
	Equal(t, allowed(m, StateV2(Revision("a"), blocked)), "login list_sailings get_timetable")
	for _, unknown := range []string{
		StateV2(Revision("b"), blocked),
		StateV2(Revision("a"), strings.Replace(blocked, "available", "perhaps", 1)),
		StateV2(Revision("a"), blocked+strings.Repeat(" ", 4096)),
		State(`{"capabilities":[]}`),
	} {
		Equal(t, allowed(m, unknown), all)
	}
}

func TestV2ValidateChecksTheRevision(t *testing.T) {
	Equal(t, findings(t, Ferry(t), aura.ValidateOptions{}), "")
	Contains(t, findings(t, strings.Replace(Ferry(t), "Island", "Loch", 1), aura.ValidateOptions{}),
		"error :5 /revision: the revision is not the SHA-256")

	index, files := Split(strings.Replace(Ferry(t), `"resolve": "login"`, `"resolve": "gone"`, 1), Revision("a"))
	Equal(t, findings(t, index, aura.ValidateOptions{Load: loader(files)}),
		`error aura/actions/change_booking.json:1 /errors/0/resolve: there is no action "gone"`+"\n")
}

func TestV2SendsNoBodyThatWasLeftOut(t *testing.T) {
	r, err := parse(t, Ferry(t)).Capabilities[2].NewRequest(base, json.RawMessage(`{"path":{"ref":"1"}}`))
	Must(t, err)
	Equal(t, r.Body, nil)
	Equal(t, r.Header.Get("Content-Type"), "")
}
