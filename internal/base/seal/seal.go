// Package seal encrypts short-lived values, so that whoever holds one can neither read nor change it.
package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
)

// Key seals with AES-256-GCM.
type Key struct{ aead cipher.AEAD }

// NewKey derives a key from a secret that cannot be guessed. Keys for two purposes open none of each other's values.
func NewKey(secret, purpose string) Key {
	// These fail only for a key of the wrong size.
	key, _ := hkdf.Key(sha256.New, []byte(secret), nil, purpose, 32)
	block, _ := aes.NewCipher(key)
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return Key{aead}
}

// Seal encrypts a value.
func (k Key) Seal(plain []byte) []byte { return k.aead.Seal(nil, nil, plain, nil) }

// Open returns what this key has sealed, or nil for anything else.
func (k Key) Open(sealed []byte) []byte {
	plain, _ := k.aead.Open(nil, nil, sealed, nil)
	return plain
}
