package disk

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"

	"go.etcd.io/bbolt"
)

// Encode returns a value as JSON after a checksum. bbolt checks none of what it
// stores, and a changed digit would still be JSON.
func Encode[T any](value T) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err) // records are plain data
	}
	return append(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(text)), text...)
}

// Decode is the reverse of [Encode]. It fails with [ErrDamaged].
func Decode[T any](record []byte) (value T, err error) {
	if len(record) < crc32.Size || binary.BigEndian.Uint32(record) != crc32.ChecksumIEEE(record[crc32.Size:]) {
		return value, fmt.Errorf("%w: a checksum is wrong", ErrDamaged)
	}
	if err := json.Unmarshal(record[crc32.Size:], &value); err != nil {
		return value, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return value, nil
}

// Load returns the record under a key, or the zero value if there is none.
func Load[T any](f *File, key string) (value T, err error) {
	err = f.View(func(b *bbolt.Bucket) (err error) {
		if record := b.Get([]byte(key)); record != nil {
			value, err = Decode[T](record)
		}
		return err
	})
	return value, err
}

// Store writes the record under a key.
func Store[T any](f *File, key string, value T) error {
	return f.Update(func(b *bbolt.Bucket) error { return b.Put([]byte(key), Encode(value)) })
}

// Grow has a file of records take up room on the disk ahead of need, so that it
// can still be written when the disk is full. bbolt reuses what it has freed.
func (f *File) Grow() error {
	const size = 512 << 10
	var grown bool
	err := f.View(func(b *bbolt.Bucket) error {
		grown = b.Tx().Size() >= size
		return nil
	})
	if err != nil || grown {
		return err
	}
	key := []byte("padding")
	if err := f.Update(func(b *bbolt.Bucket) error { return b.Put(key, make([]byte, size)) }); err != nil {
		return err
	}
	return f.Update(func(b *bbolt.Bucket) error { return b.Delete(key) })
}
