package hosted

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/toolgen"
)

// checkedHeader says whether the site has shown that it takes a sign-in.
const checkedHeader = "Aura-Sign-In-Checked"

// A refused sign-in is not 401, which would tell a client that its own key is wrong.
var failureStatus = map[toolgen.Code]int{
	toolgen.InvalidArguments: http.StatusBadRequest,
	toolgen.NotAllowed:       http.StatusForbidden,
	toolgen.SignedOut:        http.StatusUnprocessableEntity,
	toolgen.RateLimited:      http.StatusTooManyRequests,
	toolgen.TooLarge:         http.StatusRequestEntityTooLarge,
	toolgen.Unreachable:      http.StatusServiceUnavailable,
}

// signIn is PUT /sessions/NAME, by which a platform signs its user in without the model.
func (s *Server) signIn(w http.ResponseWriter, r *http.Request) {
	s.withBody(w, r, func(body []byte, _ *charge) {
		var given struct {
			Arguments json.RawMessage `json:"arguments"`
			Token     string          `json:"token"`
		}
		if err := jsonv2.Unmarshal(body, &given, jsonv2.RejectUnknownMembers(true)); err != nil ||
			(given.Arguments == nil) == (given.Token == "") {
			s.refuse(w, http.StatusBadRequest, `the body must be {"arguments": {…}} or {"token": "…"}`)
			return
		}
		proof, err := s.bridge.SignInWithProof(r.Context(), r.PathValue("site"), bridge.Credentials(given))
		if err == nil {
			w.Header().Set(checkedHeader, strconv.FormatBool(proof.Checked))
		}
		s.conclude(w, err)
	})
}

func (s *Server) signOut(w http.ResponseWriter, r *http.Request) {
	s.withBody(w, r, func([]byte, *charge) { s.conclude(w, s.bridge.SignOut(r.Context(), r.PathValue("site"))) })
}

func (s *Server) conclude(w http.ResponseWriter, err error) {
	failure, failed := errors.AsType[*toolgen.Failure](err)
	switch {
	case err == nil:
		w.WriteHeader(http.StatusNoContent)
	case !failed:
		s.refuse(w, http.StatusNotFound, "%v", err)
	default:
		writeJSON(w, cmp.Or(failureStatus[failure.Code], http.StatusBadGateway),
			map[string]string{"code": string(failure.Code), "error": failure.Message})
	}
}
