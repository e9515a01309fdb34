package pages

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/aura-mcp/aura-mcp/bridge/internal/link"
	"github.com/aura-mcp/aura-mcp/internal/webpage"
)

const askAgain = "Ask your assistant to try again, and it will give you a new link."

var (
	unknownLink = webpage.Page{
		Status: http.StatusNotFound, Title: "This link does not work", Next: askAgain,
		Lead: "It may be incomplete, meant for someone else, or replaced by newer ones.",
	}
	expiredLink = webpage.Page{
		Status: http.StatusGone, Title: "This link has expired", Lead: "A link works for ten minutes.", Next: askAgain,
	}
	siteGone = webpage.Page{
		Status: http.StatusGone, Title: "This link's site has changed", Next: askAgain,
		Lead: "The site was removed from the settings, or its address is no longer the same.",
	}
	storeDown = webpage.Page{
		Status: http.StatusServiceUnavailable, Title: "This page is not available now",
		Lead: "The bridge cannot reach its storage.", Next: "Reload the page in a moment.",
	}
)

func siteDown(name string) webpage.Page {
	return webpage.Page{
		Status: http.StatusServiceUnavailable, Title: name + " is not answering",
		Lead: "The site seems to be down. This link is still good.", Next: "Reload the page in a moment.",
	}
}

// donePage is for a link that has done its job.
func donePage(l *link.Link) webpage.Page {
	const goBack = "Go back to your assistant. If it has not gone on by itself, tell it that you %s. You can close this tab."
	switch {
	case l.Outcome == link.Declined:
		return webpage.Page{
			Title: "Declined", Lead: fmt.Sprintf("Nothing was sent to %s.", l.Site),
			Next: "You can close this tab. For the next ten minutes, your assistant cannot send this request unless you approve it.",
		}
	case l.Outcome == link.Approved:
		return webpage.Page{
			Done: true, Title: "Approved", Next: fmt.Sprintf(goBack, "approved"),
			Lead: fmt.Sprintf("Your assistant can now run %s on %s, one time, in the next ten minutes.", l.Tool, l.Site),
		}
	case l.Unchecked:
		return webpage.Page{
			Title: "Your sign-in to " + l.Site + " is saved, but not checked", Next: fmt.Sprintf(goBack, "are done"),
			Lead: "The site has neither refused it nor shown that it works. If it does not, your assistant will give you a new link.",
		}
	}
	return webpage.Page{
		Done: true, Title: "You are signed in to " + l.Site, Next: fmt.Sprintf(goBack, "signed in"),
		Lead: "Your assistant can now use this site in your name.",
	}
}

// closed is the page for an error of [link.Links.Find].
func (h *handler) closed(r *http.Request, l *link.Link, err error) webpage.Page {
	switch {
	case errors.Is(err, link.ErrUnknown):
		return unknownLink
	case errors.Is(err, link.ErrExpired):
		return expiredLink
	case !errors.Is(err, link.ErrUsed):
		_ = h.Users.StoreFailure(err, "") // it logs the cause, which a visitor is not shown
		return storeDown
	case r.Method == http.MethodPost && l.Outcome != link.OutOfTries: // a double click shows only the second answer
		page := donePage(l)
		page.Status = http.StatusGone
		return page
	}
	page := webpage.Page{
		Status: http.StatusGone, Title: "This link has already been used",
		Next: "You can close this tab. Your assistant will give you a new link when it needs one.",
	}
	switch l.Outcome {
	case link.Approved, link.Declined:
		page.Lead = fmt.Sprintf("The request to run %s on %s was %s.", l.Tool, l.Site, l.Outcome)
	case link.SignedIn:
		page.Lead = fmt.Sprintf("It was used to sign in to %s.", l.Site)
	case link.OutOfTries:
		page.Title = "Too many tries"
		page.Next = askAgain
		page.Lead = fmt.Sprintf("Signing in to %s failed %d times, so this link is closed.", l.Site, maxTries)
	}
	return page
}
