package openapi

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// OpenAPI asks for YAML 1.2, and the library reads 1.1. It refuses the directive %YAML 1.2 and two of JSON's escapes,
// \/ and a pair of surrogates, and it breaks lines at U+0085, U+2028 and U+2029. Only a parser knows where a backslash
// starts an escape. So noncharacters stand in for those while the library parses, and are put right in each scalar.
const standInBackslash = "\ufdd0"

var (
	directive  = regexp.MustCompile(`^((?:[ \t]*(?:[#%].*)?\r?\n)*%YAML[ \t]+1\.)2`)
	surrogates = regexp.MustCompile(`^\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}`)
	hidden     = regexp.MustCompile(standInBackslash + `(/|u.{4}` + standInBackslash + `u.{4})`)

	lineBreaks = [][2]string{{"\u0085", "\ufdd1"}, {"\u2028", "\ufdd2"}, {"\u2029", "\ufdd3"}}
)

// asYAML11 returns a document that the library reads as YAML 1.2 reads data, once [scalarValue] has been over it.
func asYAML11(data []byte) []byte {
	const headBytes = 4 << 10
	out := make([]byte, 0, len(data))
	if head := directive.FindSubmatch(data[:min(len(data), headBytes)]); head != nil {
		out = append(append(out, head[1]...), '1')
		data = data[len(out):]
	}
	for {
		i := bytes.IndexByte(data, '\\')
		if i < 0 || i == len(data)-1 {
			break
		}
		escape := data[i : i+2]
		hide := escape[1] == '/'
		if escape[1] == 'u' && surrogates.Match(data[i:min(i+12, len(data))]) {
			escape = data[i : i+12]
			hide = true
		}
		out = append(out, data[:i]...)
		data = data[i+len(escape):]
		if hide {
			escape = bytes.ReplaceAll(escape, []byte(`\`), []byte(standInBackslash))
		}
		out = append(out, escape...)
	}
	out = append(out, data...)
	for _, pair := range lineBreaks {
		if bytes.Contains(out, []byte(pair[0])) {
			out = bytes.ReplaceAll(out, []byte(pair[0]), []byte(pair[1]))
		}
	}
	return out
}

// scalarValue returns a node's text with no stand-ins.
func scalarValue(n *yaml.Node) string {
	value := n.Value
	if !strings.Contains(value, standInBackslash[:2]) { // all the stand-ins start alike
		return value
	}
	if n.Style&yaml.DoubleQuotedStyle != 0 {
		value = hidden.ReplaceAllStringFunc(value, func(escape string) (meant string) {
			_ = json.Unmarshal([]byte(`"`+strings.ReplaceAll(escape, standInBackslash, `\`)+`"`), &meant) // asYAML11 has checked it
			return meant
		})
	}
	for _, pair := range lineBreaks {
		value = strings.ReplaceAll(value, pair[1], pair[0])
	}
	return strings.ReplaceAll(value, standInBackslash, `\`)
}
