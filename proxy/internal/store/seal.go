package store

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"encoding/gob"
	"time"

	"github.com/stagger/stagger/proxy/internal/httpcache"
)

// A record is what Redis holds under an entry's name. It is in gob, not JSON,
// because header values need not be UTF-8.
type record struct {
	Entry *httpcache.Entry
	Until time.Time
}

// seal encrypts a record with its own key. An answer may quote the credentials
// that asked for it, and this way reading it back takes those credentials.
func seal(k Key, r record) []byte {
	var plain bytes.Buffer
	_ = gob.NewEncoder(&plain).Encode(r) // plain data into memory cannot fail
	return cipherFor(k).Seal(nil, nil, plain.Bytes(), nil)
}

// unseal reports false for anything that seal did not make with this key.
func unseal(k Key, sealed []byte) (r record, ok bool) {
	plain, err := cipherFor(k).Open(nil, nil, sealed, nil)
	if err != nil {
		return r, false
	}
	err = gob.NewDecoder(bytes.NewReader(plain)).Decode(&r)
	return r, err == nil && r.Entry != nil
}

func cipherFor(k Key) cipher.AEAD {
	block, _ := aes.NewCipher(k[:])                // fails only on a key of the wrong size
	aead, _ := cipher.NewGCMWithRandomNonce(block) // fails only on a cipher other than AES
	return aead
}
