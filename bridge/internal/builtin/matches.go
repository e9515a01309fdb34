package builtin

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/aura-mcp/aura-mcp/bridge/internal/account"
	"github.com/aura-mcp/aura-mcp/bridge/internal/site"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/schema"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// One real schema can be larger than a whole result, so descriptions and schemas share these many bytes.
const (
	searchRoom = 10_000
	namedRoom  = 24_000 // if the query is a tool's name
	// matchFrame is about what a match takes beside those, and noteRoom what the note does.
	matchFrame = 200
	noteRoom   = 400
)

type toolMatch struct {
	Tool         string          `json:"tool"`
	Description  string          `json:"description"`
	Supplies     string          `json:"supplies,omitempty"`
	Available    bool            `json:"available"`
	Advice       string          `json:"advice,omitempty"`
	ReadOnly     bool            `json:"read_only"`
	NeedsConsent bool            `json:"needs_consent,omitzero"`
	Abridged     bool            `json:"abridged,omitzero"`
	InputSchema  json.RawMessage `json:"input_schema"`
}

type typeMatch struct {
	Site       string `json:"site"`
	Definition string `json:"definition"`
}

type queryMatches struct {
	Types []typeMatch `json:"types,omitempty"`
	Tools []toolMatch `json:"tools"`
}

type argumentMatch struct {
	Tool     string          `json:"tool"`
	Argument string          `json:"argument"`
	Abridged bool            `json:"abridged,omitzero"`
	Schema   json.RawMessage `json:"schema"`
}

// describeQuery answers words, a tool's name, or a name and the path to one of its arguments. limit is that of a result.
func describeQuery(ctx context.Context, u *account.User, sites []*site.Site, query string, limit int) (*toolgen.Result, error) {
	if name, path, dotted := strings.Cut(query, "."); dotted {
		for _, m := range site.Lookup(sites, name) {
			if part := schema.Part(jsondoc.ParseObject(m.Tool.Definition().RawInputSchema), path); part != nil {
				return describeArgument(argumentMatch{Tool: m.Tool.Name, Argument: path, Schema: jsondoc.Marshal(part)}, limit)
			}
		}
	}
	types := typesNamed(sites, query, min(limit-noteRoom, namedRoom)*2/3)
	for _, t := range types {
		limit -= len(jsondoc.Marshal(t.Definition)) + matchFrame
	}
	matches := site.Search(sites, query)
	found := make([]toolMatch, len(matches))
	for i, m := range matches {
		snapshot, err := u.At(m.Catalog.Site).Load(ctx, m.Catalog)
		if err != nil {
			return nil, err
		}
		definition := m.Tool.Definition()
		state := m.Catalog.StateOf(snapshot)
		found[i] = toolMatch{
			Tool: m.Tool.Name, Description: definition.Description, Supplies: text.Line(m.Supplies, 64),
			Available: m.Catalog.Allows(state, m.Tool), ReadOnly: m.Tool.ReadOnly(), NeedsConsent: m.Tool.NeedsConsent,
			InputSchema: definition.RawInputSchema,
		}
		if !found[i].Available {
			found[i].Advice = m.Catalog.Advise(state.Blocked[m.Tool.Capability.ID])
		}
	}
	note := "Nothing matches. Try other words, or no query to see the tools' names."
	if len(found) > 0 {
		note = shareRoom(found, matches[0].Named, limit-noteRoom-matchFrame*len(found))
	} else if types != nil {
		note = ""
	}
	return described(queryMatches{types, found}, note)
}

// typesNamed returns the GraphQL type of that name at each site that has one. They share room.
func typesNamed(sites []*site.Site, name string, room int) (types []typeMatch) {
	if strings.Contains(name, " ") { // so that a search in words reads no schema
		return nil
	}
	for _, s := range sites {
		c := s.Catalog()
		if c == nil {
			continue
		}
		if definition := c.Manifest.GraphQLType(name, room); definition != "" {
			types = append(types, typeMatch{s.Name, definition})
			room -= len(definition)
		}
	}
	return types
}

// shareRoom abridges the matches until they fit, the best one least. It returns a note on how to see more.
func shareRoom(found []toolMatch, named bool, most int) (note string) {
	room := min(most, searchRoom)
	others := found[1:]
	share := max(room/8, (room-found[0].size())/max(1, len(others)))
	if named {
		room = min(most, namedRoom)
	}
	total := 0
	for _, m := range found {
		total += m.size()
	}
	if total <= room {
		return ""
	}
	for i := range others {
		others[i].abridge(share)
		room -= others[i].size()
	}
	found[0].abridge(room)
	return "An abridged match lacks some text, nested levels or optional arguments. For more, give the tool's name as the query, " +
		"or TOOL.ARGUMENT for one argument."
}

func (m *toolMatch) size() int { return len(m.Description) + len(m.InputSchema) }

func (m *toolMatch) abridge(room int) {
	m.Abridged = m.size() > room
	if m.Abridged {
		m.Description = text.Clean(m.Description, max(40, room/5, room-len(m.InputSchema)))
		m.InputSchema = abridged(m.InputSchema, room-len(m.Description))
	}
}

func describeArgument(m argumentMatch, limit int) (*toolgen.Result, error) {
	room := min(limit-noteRoom-matchFrame, namedRoom)
	note := ""
	m.Abridged = len(m.Schema) > room
	if m.Abridged {
		m.Schema = abridged(m.Schema, room)
		note = fmt.Sprintf("The schema is abridged. For more of one part, give %s.%s.NAME as the query.", m.Tool, m.Argument)
	}
	return described(m, note)
}

func abridged(document json.RawMessage, room int) json.RawMessage {
	if len(document) <= room {
		return document
	}
	root := jsondoc.ParseObject(document)
	schema.Abridge(root, room)
	return jsondoc.Marshal(root)
}
