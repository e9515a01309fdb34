package secret_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"regexp"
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
		if _, hidden := secret.HideArguments([]byte("{" + Quote(name) + ":1}")); !secret.Named(name) || hidden == nil {
			t.Errorf("%s is a secret", name)
		}
	}
	for name := range strings.FieldsSeq("token_type password_hint next_page_token sort_key secretary user_id passenger boarding_pass") {
		if secret.Named(name) {
			t.Errorf("%s is no secret", name)
		}
	}
}

func TestArgumentsAreHiddenByName(t *testing.T) {
	long := strings.Repeat("e", 40)
	masked, values := secret.HideArguments([]byte(`{"user":"ann","pin":{"password":1234},"tokens":{"access":"` +
		long + `","type":"Bearer"},"access":"admin","otp":null}`))
	Equal(t, values, []string{"1234", long})
	Equal(t, string(masked),
		`{"user":"ann","pin":{"password":"[hidden]"},"tokens":{"access":"[hidden]","type":"Bearer"},"access":"admin","otp":null}`)
	_, values = secret.HideArguments([]byte(`{"password":{"first":"a","again":[{"typed":"b"}]}}`))
	Equal(t, values, []string{"a", "b"})
}

func TestAFailedSignInKeepsItsComplaints(t *testing.T) {
	masked, values := secret.TakeCredentials([]byte(`{"password":"is far too short for us","token":"0123456789abcdef"}`), false)
	Equal(t, string(masked), `{"password":"is far too short for us","token":"`+secret.InReply+`"}`)
	Equal(t, values, []string{"0123456789abcdef"})
}

func TestASignInReplyFullOfSecretsDoesNotGrow(t *testing.T) {
	masked, _ := secret.TakeCredentials([]byte(`{"password":[`+strings.Repeat("0,", 5000)+`0]}`), true)
	Equal(t, masked.Text(), secret.InReply)
}

func TestTokensInParameters(t *testing.T) {
	Equal(t, secret.InParameters("/back?state=0123456789abcdef#access_token=fedcba9876543210&token=short"), []string{"fedcba9876543210"})
}

func TestOrdinaryDataStaysWhole(t *testing.T) {
	var s secret.Set
	s.AddCredentials("hunter2", "12345678", "newsletter")
	s.AddOthers("en-GB", "fifteen-letters")
	const data = `{"a":"hunter2 speaks en-GB in fifteen-letters\newsletter","id":9912345678,"pin":12345678}`
	Equal(t, string(s.JSON(jsondoc.Raw(data))), strings.Replace(data, ":12345678", ":"+Quote(secret.InReply), 1))
}

func TestNoSpellingOfASecretGetsThrough(t *testing.T) {
	Property(t, func(t *rapid.T) {
		password := "Xq7" + AnyText.Draw(t, "password") + "Zw9Kp"
		before := strings.Repeat("«", rapid.IntRange(0, 5).Draw(t, "offset"))
		var s secret.Set
		s.AddCredentials(password)
		for _, echo := range []string{password, url.QueryEscape(password), url.PathEscape(password), html.EscapeString(password),
			strings.ReplaceAll(html.EscapeString(password), "&#34;", "&quot;"), strings.Trim(Quote(password), `"`)} {
			var got map[string][]string
			Must(t, json.Unmarshal(s.JSON(jsondoc.Raw(`{"said":[`+Quote(before+echo+" »")+`]}`)), &got))
			Equal(t, got["said"], []string{before + secret.InReply + " »"})
		}
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
			user := encoding.EncodedLen(len(before) + 1)
			left, right, masked := strings.Cut(s.Text(encoding.EncodeToString([]byte(before+":"+password))), secret.InReply)
			if !masked || len(left) > user || len(strings.TrimRight(right, "=")) > 1 {
				t.Errorf("base64 shows %q and %q", left, right)
			}
		}
	})
}

func TestSecretsThatOverlapLeaveNoTail(t *testing.T) {
	Property(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.StringMatching(`[ab]{8,11}`), 1, 30).Draw(t, "values")
		plain := rapid.StringMatching(`[ab]{0,200}`).Draw(t, "text")
		covered := []byte(plain)
		for at := range plain {
			for _, value := range values {
				if strings.HasPrefix(plain[at:], value) {
					copy(covered[at:], strings.Repeat("#", len(value)))
				}
			}
		}
		var s secret.Set
		s.AddCredentials(values...)
		Equal(t, s.Text(plain), regexp.MustCompile("#+").ReplaceAllString(string(covered), secret.InReply))
	})
}

func TestASearchThatIsMadeCostlyHidesTheRest(t *testing.T) {
	var s secret.Set
	for i := range 100 {
		s.AddOthers(fmt.Sprint(strings.Repeat("a", 4000), i))
	}
	Lacks(t, s.Text(strings.Repeat("a", 100_000)+"7 and more"), "a7")
}

func TestHeaders(t *testing.T) {
	basic := base64.StdEncoding.EncodeToString([]byte("ann:correct horse"))
	for _, c := range []struct {
		name, value, echo string
		masked            bool
	}{
		{"Accept", "application/vnd.github+json", "application/vnd.github+json", false},
		{"User-Agent", "our-own-agent/1.0.0", "our-own-agent/1.0.0", false},
		{"Stripe-Version", "2024-09-30.acacia", "2024-09-30.acacia", false},
		{"X-Api-Key", "8-digits", "8-digits", true},
		{"X-Unheard-Of", "0123456789abcdef", "0123456789abcdef", true},
		{"Content-Key", "0123456789abcdef", "0123456789abcdef", true},
		{"Authorization", "Token 0123456789", "0123456789", true},
		{"Authorization", "Basic " + basic, "correct horse", true},
		{"Cookie", "lang=en; sid=0123456789abcdef; a=b", "0123456789abcdef", true},
	} {
		var s secret.Set
		s.AddHeader(c.name, c.value)
		if s.In([]byte(c.echo)) != c.masked {
			t.Errorf("%s: masked should be %v", c.name, c.masked)
		}
	}
}

func TestBasicIsMaskedEvenWithAShortPassword(t *testing.T) {
	var s secret.Set
	s.AddBasic("ann", "pw1")
	Equal(t, s.Text("Basic YW5uOnB3MQ== pw1"), "Basic "+secret.InReply+" pw1")
}

func TestAMaskIsNeverWrittenBack(t *testing.T) {
	Property(t, func(t *rapid.T) {
		var s secret.Set
		s.AddCredentials("token-0123456789")
		edited := AnyText.Draw(t, "before") + s.Text("KEY=token-0123456789") + AnyText.Draw(t, "after")
		encoded := base64.StdEncoding.EncodeToString([]byte(edited))
		inLines := regexp.MustCompile(".{16}").ReplaceAllString(encoded, "$0\r\n")
		for _, text := range []string{edited, url.QueryEscape(edited), strings.ReplaceAll(edited, "]", `\]`), encoded, inLines} {
			Contains(t, secret.CheckWrite([]byte(`{"a":1,"file":{"content":[`+Quote(text)+`]}}`)), `"file"`, "mask")
			Contains(t, secret.CheckWrite([]byte("{"+Quote(text)+":1}")), "mask")
			Equal(t, secret.HoldsMask([]byte(text)), true)
		}
	})
}

func TestTextThatOnlyLooksLikeAMaskIsWritten(t *testing.T) {
	Must(t, secret.CheckWrite([]byte(`{"css":"[hidden] { display: none }","key":"[hidden]","class":"hidden powered-by-aura-mcp"}`)))
}

func TestOnlyACookieOfPlainWordsIsASetting(t *testing.T) {
	for cookie, want := range map[string]bool{
		"tz=America/Los_Angeles": true, "tz=America%2FArgentina%2FBuenos_Aires": true, "theme=solarized-dark-high-contrast": true,
		"lang=en-US,en;q=0.9,fr": true, "last_page=/reports/overview": true,
		"sid=correct-horse-battery": false, "user_id=ann-of-the-north": false, "x=qzplxvbncrtkdabcqq": false,
		"x=q7Zp2Lx9-Vb4Nc8Rt_1Kd6": false, "x=aBcDeFgH-iJkLmNoP": false, "x=deadbeef-cafe-4abe-babe-facadedecade": false,
	} {
		name, value, _ := strings.Cut(cookie, "=")
		if got := secret.IsSetting(name, value); got != want {
			t.Errorf("%s is a setting: %v", cookie, got)
		}
	}
}
