package cache

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"go.etcd.io/bbolt"

	"github.com/stagger/stagger/proxy/internal/disk"
)

// A shelf is the layout of the file of copies, within one transaction. The first
// byte of a key says what it holds:
//
//	a ADDRESS         the record's number, its expiry, and its route
//	e EXPIRY ADDRESS  nothing: these order the records for removal
//	r NUMBER          the sealed record
//	u                 the bytes in use
//
// Records lie apart from their addresses and in the order of writing, because
// bbolt rewrites the neighbors of whatever changes.
type shelf struct{ *bbolt.Bucket }

const (
	addressKind = "a"
	expiryKind  = "e"
	recordKind  = "r"
	usedKind    = "u"

	// recordOverhead is about what the other keys of a record take.
	recordOverhead = 256
)

// An address is a record's resource and then its name, so that the records of a
// resource lie together.
type address [len(Tag{}) + len(Key{})]byte

func addressOf(resource Tag, k Key) address {
	name := nameOf(k)
	return address(slices.Concat(resource[:], name[:]))
}

// A label is what is kept under an address.
type label []byte

const labelSize = 8 + 8 + len(Tag{})

func (l label) number() []byte { return l[:8] }
func (l label) expiry() []byte { return l[8:16] }
func (l label) route() Tag     { return Tag(l[16:]) }

func keyOf(kind string, parts ...[]byte) []byte {
	return append([]byte(kind), slices.Concat(parts...)...)
}
func bytesOf(n int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

// labelAt returns nil if there is no record.
func (s shelf) labelAt(a address) label {
	if l := s.Get(keyOf(addressKind, a[:])); len(l) == labelSize {
		return l
	}
	return nil
}

// get returns a sealed record, or nil.
func (s shelf) get(a address) []byte {
	if l := s.labelAt(a); l != nil {
		return s.Get(keyOf(recordKind, l.number()))
	}
	return nil
}

func (s shelf) put(a address, route Tag, until time.Time, sealed []byte) error {
	s.FillPercent = 0.9 // records are only ever appended
	number, err := s.NextSequence()
	l := label(slices.Concat(bytesOf(int64(number)), bytesOf(until.Unix()), route[:]))
	return errors.Join(
		err, s.remove(a),
		s.Put(keyOf(addressKind, a[:]), l),
		s.Put(keyOf(expiryKind, l.expiry(), a[:]), nil),
		s.Put(keyOf(recordKind, l.number()), sealed),
		s.addUsed(int64(len(sealed)+recordOverhead)),
	)
}

func (s shelf) remove(a address) error {
	l := s.labelAt(a)
	if l == nil {
		return nil
	}
	record, expiry := keyOf(recordKind, l.number()), keyOf(expiryKind, l.expiry(), a[:])
	return errors.Join(
		s.addUsed(-int64(len(s.Get(record))+recordOverhead)),
		s.Delete(record), s.Delete(expiry), s.Delete(keyOf(addressKind, a[:])),
	)
}

func (s shelf) removeAll(addresses []address) error {
	for _, a := range addresses {
		if err := s.remove(a); err != nil {
			return err
		}
	}
	return nil
}

func (s shelf) used() int64 {
	if n := s.Get([]byte(usedKind)); len(n) == 8 {
		return int64(binary.BigEndian.Uint64(n))
	}
	return 0
}

func (s shelf) addUsed(n int64) error { return s.Put([]byte(usedKind), bytesOf(s.used()+n)) }

// addressesOf returns those of a resource's records.
func (s shelf) addressesOf(resource Tag) []address {
	return s.addresses(resource[:], func(address, label) bool { return true })
}

func (s shelf) addresses(prefix []byte, wanted func(address, label) bool) (found []address) {
	start, c := keyOf(addressKind, prefix), s.Cursor()
	for k, v := c.Seek(start); bytes.HasPrefix(k, start); k, v = c.Next() {
		if a := address(k[1:]); wanted(a, v) {
			found = append(found, a)
		}
	}
	return found
}

// removeTagged removes the records of some resources and routes. It looks at all.
func (s shelf) removeTagged(tags map[Tag]bool) error {
	if len(tags) == 0 {
		return nil
	}
	return s.removeAll(s.addresses(nil, func(a address, l label) bool {
		return tags[everything] || tags[Tag(a[:])] || tags[l.route()]
	}))
}

// shrink removes the records that have expired, and then those that expire
// soonest, until the rest fit in size.
func (s shelf) shrink(size int64, now time.Time) error {
	var doomed []address
	excess, current, c := s.used()-size, keyOf(expiryKind, bytesOf(now.Unix())), s.Cursor()
	for k, _ := c.Seek([]byte(expiryKind)); bytes.HasPrefix(k, []byte(expiryKind)); k, _ = c.Next() {
		if excess <= 0 && bytes.Compare(k, current) > 0 {
			break
		}
		a := address(k[len(current):])
		if s.labelAt(a) == nil {
			return disk.ErrDamaged
		}
		doomed, excess = append(doomed, a), excess-int64(len(s.get(a))+recordOverhead)
	}
	return s.removeAll(doomed)
}
