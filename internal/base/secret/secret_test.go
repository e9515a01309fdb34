package secret_test

import (
	"encoding/json"
	"html"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/secret"
	. "github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestNames(t *testing.T) {
	for name := range strings.FieldsSeq("password newPassword password_confirmation password2 userpassword client_secret " +
		"accessToken X-Api-Key JWT session_id otp PWD pass user_pw authorization credential") {
		if !secret.Named(name) || !secret.MayHold([]byte(Quote(name))) {
			t.Errorf("%s is a secret", name)
		}
	}
	for name := range strings.FieldsSeq("token_type password_hint next_page_token sort_key secretary user_id passenger boarding_pass") {
		if secret.Named(name) {
			t.Errorf("%s is no secret", name)
		}
	}
}

func TestHide(t *testing.T) {
	long := strings.Repeat("e", 40)
	tree, _ := jsondoc.Parse([]byte(`{"user":"ann","pin":{"password":1234},"tokens":{"access":"` +
		long + `","type":"Bearer"},"access":"admin"}`))
	Equal(t, secret.Hide(tree), []string{"1234", long})
	Equal(t, string(jsondoc.Marshal(tree)),
		`{"user":"ann","pin":{"password":"[hidden]"},"tokens":{"access":"[hidden]","type":"Bearer"},"access":"admin"}`)
}

func TestAllUnderAPasswordIsHidden(t *testing.T) {
	tree, _ := jsondoc.Parse([]byte(`{"password":{"first":"a","again":{"typed":"b"}}}`))
	Equal(t, secret.Hide(tree), []string{"a", "b"})
}

func TestOrdinaryDataStaysWhole(t *testing.T) {
	var s secret.Set
	s.AddCredentials("hunter2", "12345678")
	s.AddOthers("en-GB", "fifteen-letters")
	const data = `{"a":"hunter2 speaks en-GB in fifteen-letters","id":9912345678,"pin":12345678}`
	Equal(t, string(s.JSON(jsondoc.Raw(data))), strings.Replace(data, ":12345678", `:"[hidden]"`, 1))
}

func TestNoSpellingOfASecretGetsThrough(t *testing.T) {
	Property(t, func(t *rapid.T) {
		password := "Xq7" + AnyText.Draw(t, "password") + "Zw9Kp"
		var s secret.Set
		s.AddCredentials(password)
		for _, echo := range []string{password, url.QueryEscape(password),
			html.EscapeString(password), strings.Trim(Quote(password), `"`)} {
			var got map[string][]string
			Must(t, json.Unmarshal(s.JSON(jsondoc.Raw(`{"said":[`+Quote("« "+echo+" »")+`]}`)), &got))
			Equal(t, got["said"], []string{"« [hidden] »"})
		}
	})
}
