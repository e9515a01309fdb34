package secret

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
)

const (
	// Mask stands in for a secret in a request that is shown to a person.
	Mask = "[hidden]"
	// InReply stands in for a secret in what a site said. A model may send that text back, edited, through another
	// process or a week later. So the mask itself, and nothing that is remembered, tells it from an ordinary "[hidden]".
	InReply = Mask + signature

	signature = "-by-aura-mcp"
)

var (
	// escapedMask allows for any escape of the closing bracket, such as %5D, \] or &#93;.
	escapedMask = regexp.MustCompile(`hidden\S{1,8}` + signature)
	base64Masks = inBase64(InReply)
)

// CheckWrite refuses the arguments of a write if they hold [InReply], which the site would store in place of the secret.
func CheckWrite(arguments []byte) error {
	for name, value := range jsondoc.Raw(arguments).Elements() {
		if HoldsMask(name) || HoldsMask(value) {
			return fmt.Errorf("the argument %q holds %s, the mask that stands for a secret in a result, "+
				"and the site would store the mask in place of the secret. The bridge never puts a secret back: "+
				"leave that field out, or ask the user to make this change", text.Line(name.Text(), 100), InReply)
		}
	}
	return nil
}

// HoldsMask reports whether JSON or a file has [InReply]: as it is, escaped, or in base64.
func HoldsMask(value []byte) bool {
	if bytes.Contains(value, []byte(signature)) && escapedMask.Match(value) {
		return true
	}
	// Many sites take a file's content in base64, which may be broken into lines.
	for _, lineBreak := range []string{`\n`, `\r`, "\n", "\r"} {
		if bytes.Contains(value, []byte(lineBreak)) {
			value = bytes.ReplaceAll(value, []byte(lineBreak), nil)
		}
	}
	return slices.ContainsFunc(base64Masks, func(mask string) bool { return bytes.Contains(value, []byte(mask)) })
}
