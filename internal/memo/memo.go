// Package memo keeps short-lived values that all workers must see, such as the ids of
// JWTs that have been used.
//
// A memo is stored under a hash of its key, and encrypted with another. So if keys are
// random and are kept nowhere else, the store holds nothing that an erasure must find.
package memo

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/hex"
	"time"
)

// Memos are safe for concurrent use.
type Memos struct{ store store }

type store interface {
	// put reports false, and changes nothing, if the name is taken.
	put(ctx context.Context, name string, value []byte, lifetime time.Duration) (bool, error)
	// get returns nil if there is no such name, or its lifetime is over.
	get(ctx context.Context, name string) ([]byte, error)
}

// Put keeps a value for a lifetime. If the key has one already, it leaves that and reports false.
func (m *Memos) Put(ctx context.Context, key string, value []byte, lifetime time.Duration) (fresh bool, err error) {
	return m.store.put(ctx, nameOf(key), cipherOf(key).Seal(nil, nil, value, nil), lifetime)
}

// Get returns a key's value, or nil if it has none.
func (m *Memos) Get(ctx context.Context, key string) ([]byte, error) {
	sealed, err := m.store.get(ctx, nameOf(key))
	if err != nil {
		return nil, err
	}
	value, _ := cipherOf(key).Open(nil, nil, sealed, nil) // one that a crash has cut short is as good as none
	return value, nil
}

func nameOf(key string) string {
	sum := sha256.Sum256([]byte("name " + key))
	return hex.EncodeToString(sum[:16])
}

func cipherOf(key string) cipher.AEAD {
	sum := sha256.Sum256([]byte("cipher " + key))
	block, _ := aes.NewCipher(sum[:]) // these fail only for a key of the wrong size
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}
