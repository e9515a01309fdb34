package session

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
)

// Account names the account that a request would be sent as. While no one is signed in, it names the next to sign in.
// It is no secret, and is of use only to [Snapshot.Continues].
func (s *Snapshot) Account() string {
	r := &s.record
	hasOnlyAToken := s.Token() != "" && r.Account == "" && s.session.opts.Login == nil
	mayStillWork := r.Account != "" && s.HasCredential() // one refused call does not show that they have lapsed
	if r.SignedIn || hasOnlyAToken || mayStillWork {
		return s.lastAccount()
	}
	return nextAfter(r.Epoch)
}

// Continues reports whether a request would be sent as an account that [Snapshot.Account] named earlier.
func (s *Snapshot) Continues(account string) bool {
	return account == s.lastAccount() || account == nextAfter(s.record.Epoch) || account == nextAfter(s.record.Epoch-1)
}

// lastAccount names the account whose credentials the session holds, even if they have lapsed.
func (s *Snapshot) lastAccount() string {
	switch r := &s.record; {
	case r.Account != "":
		return r.Account
	case s.session.opts.Login != nil && !r.Held:
		return "config " + s.session.configured
	case s.Token() != "":
		return digest(s.Token())
	default:
		return fmt.Sprint("epoch ", r.Epoch)
	}
}

func nextAfter(epoch int) string { return fmt.Sprint("after ", epoch) }

// account returns the record's Account once an outcome has begun an epoch.
func (o Outcome) account(before string) string {
	switch {
	case o.Event == SignedIn:
		return digest(cmp.Or(o.Account, rand.Text()))
	case o.Event == SignedInAgain && (o.RefreshToken != "" || digest(o.Account) == before):
		return before
	}
	return ""
}

func digest(name string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(name))) }
