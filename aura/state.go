package aura

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/aura-mcp/aura-mcp/internal/base/files"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// StateHeader is the response header that carries a [State].
const StateHeader = "Aura-State"

const maxStateBytesV2 = 4096

// State is a site's advice on what one user can do now. The zero value says
// nothing, and so allows everything. It is stored as JSON, without its Context.
type State struct {
	// Authenticated is nil if the site does not say.
	Authenticated *bool `json:"authenticated,omitempty"`
	// Only, unless it is nil, lists the ids of all that is usable, sorted.
	Only []string `json:"only,omitzero"`
	// Blocked holds the ids that are not usable, each with the site's advice.
	Blocked map[string]Advice `json:"blocked,omitempty"`
	// Revision is that of the manifest which the state is about, if it names one.
	Revision string `json:"revision,omitempty"`
	// Context is free-form, and often differs on every response.
	Context json.RawMessage `json:"-"`
}

// Equal reports whether two states give the same advice, whatever their Context.
func (s State) Equal(other State) bool {
	return (s.Authenticated == nil) == (other.Authenticated == nil) && s.SignedOut() == other.SignedOut() &&
		(s.Only == nil) == (other.Only == nil) && slices.Equal(s.Only, other.Only) &&
		maps.Equal(s.Blocked, other.Blocked) && s.Revision == other.Revision
}

// SignedOut reports whether the site says that the user is not signed in.
func (s State) SignedOut() bool { return s.Authenticated != nil && !*s.Authenticated }

// Allows reports whether a capability is usable in a state. A state about
// another revision of the manifest says nothing.
func (m *Manifest) Allows(s State, id string) bool {
	if s.Revision != m.revision {
		return true
	}
	if _, blocked := s.Blocked[id]; blocked {
		return false
	}
	_, listed := slices.BinarySearch(s.Only, id)
	return listed || s.Only == nil
}

// Outdated reports whether a state hints at a newer manifest than this one.
func (m *Manifest) Outdated(s State) bool {
	return s.Revision != "" && s.Revision != m.revision || slices.ContainsFunc(s.Only, func(id string) bool { return !m.ids[id] })
}

// ReadState decodes the value of a [StateHeader] from this manifest's site.
// If it returns false, the last state stands.
func (m *Manifest) ReadState(header string) (State, bool) {
	header = strings.TrimSpace(header)
	switch {
	case header == "":
		return State{}, false
	case m.revision != "":
		return readStateV2(header), true
	}
	return readStateV1(header)
}

func readStateV1(header string) (State, bool) {
	var wire *struct {
		IsAuthenticated *bool          `json:"isAuthenticated"`
		Capabilities    []string       `json:"capabilities"`
		Context         jsontext.Value `json:"context"`
	}
	if !decodeState(header, &wire) || wire == nil {
		return State{}, false
	}
	slices.Sort(wire.Capabilities)
	return State{Authenticated: wire.IsAuthenticated, Only: slices.Compact(wire.Capabilities), Context: json.RawMessage(wire.Context)}, true
}

// readStateV2 never fails: a malformed observation replaces the last one too,
// and leaves every action unknown.
func readStateV2(header string) State {
	var wire struct {
		Version  int    `json:"version"`
		Revision string `json:"revision"`
		Actions  []struct {
			ID           string `json:"id"`
			Availability string `json:"availability"`
			Reason       string `json:"reason"`
			Resolve      string `json:"resolve"`
		} `json:"actions"`
	}
	data, ok := strings.CutPrefix(header, "v=2;data=")
	if !ok || len(header) > maxStateBytesV2 || !decodeState(data, &wire) || wire.Version != 2 || wire.Revision == "" {
		return State{}
	}
	state := State{Revision: wire.Revision, Blocked: map[string]Advice{}}
	for _, action := range wire.Actions {
		switch action.Availability {
		case "available":
		case "blocked":
			state.Blocked[action.ID] = Advice{action.Reason, action.Resolve}
		default:
			return State{}
		}
	}
	return state
}

func decodeState[T any](encoded string, into *T) bool {
	data, err := files.DecodeBase64(encoded)
	return err == nil && jsonv2.Unmarshal(data, into, jsondoc.Lenient) == nil
}
