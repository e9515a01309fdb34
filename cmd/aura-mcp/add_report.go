package main

import (
	"net/url"
	"strings"

	"github.com/aura-mcp/aura-mcp/bridge"
	"github.com/aura-mcp/aura-mcp/internal/app/addsite"
	"github.com/aura-mcp/aura-mcp/internal/app/config"
	"github.com/aura-mcp/aura-mcp/internal/app/install"
	"github.com/aura-mcp/aura-mcp/internal/base/jsondoc"
	"github.com/aura-mcp/aura-mcp/internal/base/text"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/conversion"
)

func (a *app) printExisting(site addsite.Report, configPath string) {
	a.out.printf("%s is already in %s, as %s.\n", site.Base, configPath, site.Site.Name)
	if site.Copy != "" {
		a.out.printf("Renewed its copy of the document, %s.\n", site.Copy)
	}
}

func (a *app) printAdded(site addsite.Report, configPath string) {
	p, info := a.out, site.Info
	if site.IsRecording() {
		a.printNotes(site.Conversion)
		p.printf("What was learnt is saved as %s. The recording is not needed again, and may hold your secrets.\n", site.Copy)
	} else if site.Copy != "" {
		p.printf("The document needs a sign-in, so a copy is saved as %s.\n", site.Copy)
	}
	p.printf("Added %s (%s, %s) to %s.\n", p.paint(bold, info.Name), info.URL, plural(len(info.Tools), "tool", "tools"), configPath)
	if site.Site.Tools == bridge.ToolsSearch {
		p.printf("That is too many to list, so the assistant will search them.\n")
	}
	if lines := config.FindingsOf(site.Site).Lines(); lines != nil {
		p.printf("It has these settings, which were worked out:\n")
		for _, line := range lines {
			p.printf("  %s\n", text.Line(line, 500))
		}
	}
	if site.LeftTypedPath {
		p.printf("The API does not answer under the path that you gave, and does at %s.\n", info.URL)
	}
	if site.Conversion != nil {
		a.printOtherServer(site)
	}
	switch seen := site.Seen; {
	case seen.Works != "":
		p.printf("Checked with a read: %s works.\n", seen.Works)
	case seen.WantsSignIn != "" && site.Proof == nil:
		p.printf("The site answers, and wants a sign-in.\n")
	case site.Proof == nil:
		p.printf("The site is not checked: %s.\n", seen.Doubt)
	}
}

func (a *app) printOtherServer(site addsite.Report) {
	server, err := url.Parse(site.Conversion.Server)
	if err == nil && server.Host != "" && server.Hostname() != site.Base.Hostname() && !weburl.IsLoopback(server.Hostname()) {
		a.out.printf("Requests go to %s, though the document names %s as its server.\n",
			site.Info.URL, text.Line(site.Conversion.Server, 200))
	}
}

func (a *app) printNextSteps(site addsite.Report) {
	p, info := a.out, site.Info
	switch {
	case site.Proof == nil:
	case site.Proof.Checked && site.Way == addsite.ByToken:
		p.printf("Signed in with the token.\n")
	case site.Proof.Checked:
		p.printf("Signed in.\n")
	case site.Way == addsite.ByToken:
		p.printf("The token is saved, but not checked: %s.\n", site.Proof.Why)
	default:
		p.printf("The sign-in is saved, but not checked: %s.\n", site.Proof.Why)
	}
	if info.Trouble != "" {
		p.printf("%s %s.\n", p.paint(yellow, "But"), info.Trouble)
	}
	p.printf("\nNext:\n")
	if site.Proof == nil && !info.SignedIn {
		a.printWaysToSignIn(site)
	}
	a.printInstallStep()
}

func (a *app) printInstallStep() {
	a.out.printf("  %s\n      once for each assistant: %s\n", a.commandLine("install", "HOST"), strings.Join(install.Names(), ", "))
}

func (a *app) printWaysToSignIn(site addsite.Report) {
	info := site.Info
	var declared conversion.SignIn
	if site.Conversion != nil {
		declared = site.Conversion.SignIn
	}
	byOwnWay := site.Way == addsite.ByForm || info.SignIn != nil && site.Way != addsite.ByBasic
	unknown := site.Way == addsite.NoWay || site.Way == addsite.Guessed
	if byOwnWay {
		a.out.printf("  %s\n      to sign in, if you have an account there\n", a.commandLine("login", info.Name))
	}
	// Many documents say nothing of the token that their API needs.
	mayTakeToken := info.SignIn == nil && info.AuthHint == "bearer" || site.Conversion != nil && (declared.Token || !declared.Basic)
	if site.Way == addsite.ByToken || unknown && mayTakeToken {
		a.out.printf("  %s\n      to sign in, if you have a token\n", a.commandLine("login", info.Name, "--token"))
	}
	if site.Way == addsite.ByBasic || site.Way == addsite.Guessed || unknown && declared.Basic && !declared.Token {
		a.out.printf("  %s\n      to sign in with a user and a password\n", a.commandLine("login", info.Name, "--basic"))
	}
	if oauth := declared.OAuth; oauth != nil {
		client := "a client"
		if oauth.Grant == "code" {
			client += " with the redirect URI http://127.0.0.1/oauth/callback"
		}
		a.out.printf("  %s\n      to sign in by OAuth. First register %s,\n      and put this under %s in the config:\n\n%s\n",
			a.commandLine("login", info.Name), client, info.Name, oauthBlock(oauth))
	}
}

// oauthBlock writes a site's login.oauth, indented as add writes the site's other keys.
func oauthBlock(oauth *conversion.OAuth) string {
	const mostScopes = 20
	quote := func(s string) string { return string(jsondoc.Marshal(config.Literal(text.Line(s, 500)))) }
	lines := []string{"    login:\n      oauth:"}
	for _, pair := range [][2]string{{"issuer", oauth.Issuer}, {"authorize_url", oauth.AuthorizeURL}, {"token_url", oauth.TokenURL}} {
		if pair[1] != "" {
			lines = append(lines, pair[0]+": "+quote(pair[1]))
		}
	}
	lines = append(lines, "client_id: YOUR_CLIENT_ID", `client_secret: "${CLIENT_SECRET}"  # if the site gave you one`)
	var scopes []string
	for _, scope := range oauth.Scopes[:min(len(oauth.Scopes), mostScopes)] {
		scopes = append(scopes, quote(scope))
	}
	if scopes != nil {
		lines = append(lines, "scopes: ["+strings.Join(scopes, ", ")+"]  # keep only those that you need")
	}
	return strings.Join(append(lines, "grant: "+oauth.Grant), "\n        ") + "\n"
}
