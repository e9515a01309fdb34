package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
)

var (
	yamlPrefix  = regexp.MustCompile(`^yaml: (line \d+: )?`)
	jsonEscapes = regexp.MustCompile(`\\[\\/]|\\u[dD][89abAB]..\\u....`)
)

// asYAML respells the escapes of JSON that the YAML library lacks: \/ and surrogate pairs.
func asYAML(data []byte) []byte {
	if _, isJSON := jsondoc.Compact(jsondoc.TrimBOM(data)); !isJSON {
		return data
	}
	return jsonEscapes.ReplaceAllFunc(data, func(escape []byte) []byte {
		quoted, _ := jsondoc.Compact(fmt.Appendf(nil, `"%s"`, escape))
		return quoted[1 : len(quoted)-1]
	})
}

func parseYAML(path string, data []byte) (*yaml.Node, error) {
	documents, err := decodeAll(asYAML(data))
	if err != nil {
		line, cause := locate(data, err)
		return nil, fmt.Errorf("%s:%d: broken YAML or JSON: %s", path, line, cause)
	}
	switch len(documents) {
	case 0:
		return &yaml.Node{Kind: yaml.MappingNode}, nil
	case 1:
		return documents[0].Content[0], nil
	}
	return nil, fmt.Errorf("%s:%d: a second YAML document starts here; remove the ---", path, documents[1].Line)
}

// decodeAll returns the documents that are not empty.
func decodeAll(data []byte) (documents []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		document := new(yaml.Node)
		if err := decoder.Decode(document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if document.Content[0].ShortTag() != "!!null" {
			documents = append(documents, document)
		}
	}
}

// locate finds the line at fault. The library names the one before the enclosing
// mapping, so this looks for the fewest lines that give the same error.
func locate(data []byte, err error) (line int, cause string) {
	if bytes.HasPrefix(bytes.TrimSpace(jsondoc.TrimBOM(data)), []byte(`{`)) { // any part of JSON is broken
		if _, err := jsondoc.Parse(data); err != nil {
			syntax, _ := errors.AsType[*jsondoc.SyntaxError](err)
			return syntax.Line, syntax.Cause
		}
	}
	lines := slices.Collect(bytes.Lines(data))
	i := sort.Search(len(lines)-1, func(i int) bool {
		_, early := decodeAll(bytes.Join(lines[:i+1], nil))
		return early != nil && early.Error() == err.Error()
	})
	cause = yamlPrefix.ReplaceAllString(err.Error(), "")
	switch content := string(lines[i]); {
	case strings.HasPrefix(strings.TrimLeft(content, " "), "\t"):
		cause = "the line is indented with a tab; use spaces"
	case strings.HasPrefix(cause, "unknown anchor") && strings.Contains(content, "["):
		cause += `; write a glob that starts with * in quotes`
	case strings.HasPrefix(cause, "mapping values are not allowed"):
		cause += `; is it indented too far? A site with settings has its address under url`
	case strings.Contains(content, "${") && strings.Contains(cause, "expected ','"):
		cause += `; inside { } or [ ], write "${NAME}" in quotes`
	}
	return i + 1, cause
}
