package site

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aura-mcp/aura-mcp/aura"
	"github.com/aura-mcp/aura-mcp/internal/base/intent"
)

const (
	// maxNameBytes is the length past which package toolgen cuts a name at its end.
	maxNameBytes = 48
	hashBytes    = len("-123456")
)

var (
	notInPython = regexp.MustCompile(`\W`)
	// generatorMarks are what frameworks add to a method's name: UsersController_list, and listUsingGET_2.
	generatorMarks = regexp.MustCompile(`Controller(_)|Using(?:GET|POST|PUT|PATCH|DELETE)(?:_\d+)?$`)
	// namePart is a word, with the separator before it.
	namePart = regexp.MustCompile(`[^A-Za-z0-9]*(?:[A-Z]?[a-z0-9]+|[A-Z]+)`)

	verbs = intent.Consent.And("get", "list", "read", "find", "search", "count", "create", "add", "post", "put", "patch", "update",
		"edit", "set", "replace", "reset", "clear", "enable", "disable", "start", "stop", "retrieve")
)

// shortLabels returns what to name each capability after, under names: short. room is how long a label may be.
func shortLabels(capabilities []*aura.Capability, room int) []string {
	labels := make([]string, len(capabilities))
	for i, c := range capabilities {
		labels[i] = c.ID
	}
	replaceIfUnique(labels, func(i int) string { return withoutGeneratedParts(capabilities[i]) })
	replaceIfUnique(labels, func(i int) string { return cutMiddle(labels[i], room) })
	for i, label := range labels {
		if len(label) > room {
			sum := sha256.Sum256([]byte(capabilities[i].ID))
			labels[i] = fmt.Sprintf("%s-%x", cutMiddle(label, room-hashBytes), sum[:3])
		}
	}
	return labels
}

// replaceIfUnique gives each label its shorter form, unless another has or wants that.
func replaceIfUnique(labels []string, shorter func(i int) string) {
	wanted := make([]string, len(labels))
	claims := map[string]int{}
	for i, label := range labels {
		wanted[i] = shorter(i)
		claims[label]++
		claims[wanted[i]]++
	}
	for i, label := range wanted {
		if claims[label] == 1 && label != "" {
			labels[i] = label
		}
	}
}

// withoutGeneratedParts also takes off the path and the method that follow a function's name, as in read_flow_flows__id__get.
func withoutGeneratedParts(c *aura.Capability) string {
	name, endsInMethod := strings.CutSuffix(c.ID, "_"+strings.ToLower(c.Method))
	path, _, _ := strings.Cut(strings.ReplaceAll(c.Template, "{+", "{"), "?")
	for at := range len(path) { // the template may start with a prefix that the id lacks
		if !endsInMethod || path[at] != '/' {
			continue
		}
		if function, ok := strings.CutSuffix(name, notInPython.ReplaceAllString(path[at:], "_")); ok {
			return function
		}
	}
	return generatorMarks.ReplaceAllString(c.ID, "$1")
}

// cutMiddle drops words until a label fits, from the last but two backwards. It keeps the first, the last, and any verb.
func cutMiddle(label string, room int) string {
	if len(label) <= room {
		return label
	}
	parts := namePart.FindAllString(label, -1)
	size := len(strings.Join(parts, ""))
	for _, spared := range []int{2, 1} {
		for i := len(parts) - 1 - spared; i > 0 && size > room; i-- {
			if !verbs.In(parts[i]) {
				size -= len(parts[i])
				parts = slices.Delete(parts, i, i+1)
			}
		}
	}
	return strings.Join(parts, "")
}
