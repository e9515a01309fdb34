package secret

import (
	"encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

// A shorter value could well be an ordinary word or number, and masking it
// would damage data. Cookies and headers often hold no secret at all.
const (
	minCredential = 8
	minOther      = 16
)

// These bound a set's memory, when a caller or a site offers thousands of secrets, or huge ones.
const (
	maxSpellings = 4000
	maxRespelled = 8 << 10
)

// Set is the secrets that one call must not show. The zero value is empty.
type Set struct{ values []string }

// Clone returns a set that can be added to without changing s.
func (s *Set) Clone() Set { return Set{slices.Clip(s.values)} }

// AddCredentials adds passwords and tokens. They are also found inside base64, as in HTTP Basic or a file's content.
func (s *Set) AddCredentials(values ...string) {
	for _, value := range values {
		if s.add(minCredential, value) {
			s.keep(inBase64(value)...)
		}
	}
}

// AddOthers adds the values of cookies.
func (s *Set) AddOthers(values ...string) {
	for _, value := range values {
		s.add(minOther, value)
	}
}

// AddBasic adds a password, and the HTTP Basic credential made of it, which is masked even if the password is too short to be.
func (s *Set) AddBasic(user, password string) {
	s.AddCredentials(password, base64.StdEncoding.EncodeToString([]byte(user+":"+password)))
}

// AddHeader adds what may be secret in a header from the config. An ordinary one, such as Accept, adds nothing.
func (s *Set) AddHeader(name, value string) {
	credential := value[strings.LastIndexByte(value, ' ')+1:] // "Token X" may be echoed as X
	switch {
	case strings.EqualFold(name, "Cookie"):
		for cookie := range strings.SplitSeq(value, ";") {
			_, content, _ := strings.Cut(cookie, "=")
			s.AddOthers(strings.TrimSpace(content))
		}
	case Named(name):
		s.AddCredentials(credential)
		s.AddOthers(value)
	case !ordinaryHeader(name):
		s.AddOthers(value, credential)
	}
	if pair, err := base64.StdEncoding.DecodeString(credential); err == nil && strings.HasPrefix(strings.ToLower(value), "basic ") {
		user, password, _ := strings.Cut(string(pair), ":")
		s.AddBasic(user, password)
	}
}

// AddParameter adds what may be secret in a parameter of the query from the config.
func (s *Set) AddParameter(name, value string) {
	if Named(name) || strings.EqualFold(name, "key") {
		s.AddCredentials(value)
	} else if !ordinaryHeader(name) {
		s.AddOthers(value)
	}
}

// add reports whether value was kept in all its spellings.
func (s *Set) add(shortest int, value string) bool {
	switch {
	case utf8.RuneCountInString(value) < shortest || len(s.values) >= maxSpellings:
		return false
	case len(value) > maxRespelled:
		s.keep(value)
		return false
	}
	s.keep(spellings(value)...)
	return true
}

// keep also keeps each spelling as JSON escapes it, so that JSON is searched without being decoded.
func (s *Set) keep(spellings ...string) {
	for _, spelling := range spellings {
		for _, value := range []string{spelling, inJSON(spelling)} {
			if len(value) >= minCredential && !slices.Contains(s.values, value) {
				s.values = append(s.values, value)
			}
		}
	}
}

// In reports whether data holds any secret.
func (s *Set) In(data []byte) bool {
	return len(s.values) > 0 && len(data) >= minCredential && newFinder(s.values).finds(data)
}

// Text masks each secret in plain text.
func (s *Set) Text(plain string) string {
	if !s.In([]byte(plain)) {
		return plain
	}
	return string(newFinder(s.values).mask([]byte(plain)))
}

// JSON masks each secret in the strings of compact JSON, and a number that is
// itself a secret. The rest is left byte for byte.
func (s *Set) JSON(data jsondoc.Raw) jsondoc.Raw {
	if !s.In(data) {
		return data
	}
	f := newFinder(s.values)
	out := make(jsondoc.Raw, 0, f.maskedLen(data))
	copied := 0
	for start, end := range data.Scalars() {
		scalar := data[start:end]
		if len(scalar) < minCredential || !f.finds(scalar) {
			continue
		}
		isString := scalar[0] == '"'
		if isString {
			scalar = scalar.Unquoted()
		}
		if masked := f.mask(scalar); isString || string(masked) == InReply {
			out = jsondoc.AppendString(append(out, data[copied:start]...), masked)
			copied = end
		}
	}
	return append(out, data[copied:]...)
}
