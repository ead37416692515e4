package cache

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/gob"
	"time"

	"github.com/stagger/stagger/proxy/internal/httpcache"
)

// A record is a copy as a store holds it. It is in gob, not JSON, because header
// values need not be UTF-8. Its exported fields are the stored format, of which
// version 1 had the first two.
type record struct {
	Entry *httpcache.Entry
	Until time.Time

	// Keyed says that every header which could select the answer is in its key.
	// It is false only in records of version 1.
	Keyed bool
	// Generation is that of the copy's resource in Redis.
	Generation string
	Source     source

	address
}

// nameOf returns what a store knows a key by. The key itself unseals the record.
func nameOf(k Key) [sha256.Size]byte { return sha256.Sum256(k[:]) }

// seal encrypts a record with its own key. An answer may quote the credentials
// that asked for it, and this way reading it back takes those credentials.
func (r record) seal() []byte {
	const besidesBody = 2 << 10 // usually enough, so that the buffer need not grow
	plain := bytes.NewBuffer(make([]byte, 0, len(r.Entry.Body)+besidesBody))
	_ = gob.NewEncoder(plain).Encode(r) // plain data into memory cannot fail
	return cipherFor(r.key).Seal(plain.Bytes()[:0], nil, plain.Bytes(), nil)
}

// sealingSize returns the memory that saving takes: gob's own buffer, which may
// grow once, and the result.
func sealingSize(records []record) (bytes int) {
	for _, r := range records {
		bytes += 3 * len(r.Entry.Body)
	}
	return bytes
}

// unseal opens a record for a fetch, within the scratch memory.
func (r *reservation) unseal(a address, sealed []byte) (record, bool) {
	defer r.memory.working.take(3 * len(sealed))() // the plain text, gob's buffer and the body
	return unseal(a, sealed)
}

// unseal reports false for anything that seal did not make with this key.
func unseal(a address, sealed []byte) (r record, ok bool) {
	plain, err := cipherFor(a.key).Open(nil, nil, sealed, nil)
	if err != nil {
		return r, false
	}
	r.address = a
	err = gob.NewDecoder(bytes.NewReader(plain)).Decode(&r)
	return r, err == nil && r.Entry != nil
}

func cipherFor(k Key) cipher.AEAD {
	block, _ := aes.NewCipher(k[:])                // fails only on a key of the wrong size
	aead, _ := cipher.NewGCMWithRandomNonce(block) // fails only on a cipher other than AES
	return aead
}
