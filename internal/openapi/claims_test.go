package openapi

import "testing"

func TestADocumentOnOneLineIsClaimed(t *testing.T) {
	for document, want := range map[string]bool{
		"--- {info: {title: a}, openapi: 3.0.0}": true,
		"about: a, openapi: is a format":         false,
	} {
		if Claims([]byte(document)) != want {
			t.Errorf("%s: want %v", document, want)
		}
	}
}
