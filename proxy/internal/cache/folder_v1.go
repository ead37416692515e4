package cache

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"go.etcd.io/bbolt"

	"github.com/stagger/stagger/proxy/internal/disk"
)

// takeOverVersion1 moves the copies of the first state folder into files of their
// own. If the process that wrote them still runs, or the disk is full, it is
// tried again later.
//
// Only the file that was written last is read. Each process had its own, and told
// the others of no write or purge, so the rest may hold outdated copies.
func (s *folderStore) takeOverVersion1() {
	s.mu.Lock()
	urls := slices.Clone(s.urls)
	s.mu.Unlock()
	s.version1.Run(s.folder, "copies-%x", urls, func(files []*disk.File) error {
		for _, older := range files[1:] {
			older.Remove() // the copies may need its room
		}
		err := files[0].View(s.copyVersion1)
		if err == nil || errors.Is(err, disk.ErrDamaged) {
			return nil
		}
		s.warn("the copies of an earlier release cannot be taken over yet", err)
		return err
	})
}

// copyVersion1 reads these keys, and needs none of the others:
//
//	a RESOURCE NAME  NUMBER, the expiry in Unix seconds, and the route
//	r NUMBER         the sealed record
//
// The file is older than the feed, which therefore has every write and purge that
// it has missed.
func (s *folderStore) copyVersion1(b *bbolt.Bucket) error {
	const tagSize = len(Tag{})
	s.mu.Lock()
	upstreams := maps.Clone(s.upstreams)
	s.mu.Unlock()
	history, changed := s.feed.History(), map[Tag]bool{}

	c := b.Cursor()
	for key, label := c.Seek([]byte("a")); bytes.HasPrefix(key, []byte("a")); key, label = c.Next() {
		if len(key) != 1+tagSize+sha256.Size || len(label) != 16+tagSize {
			continue
		}
		tags := fileTags{resource: Tag(key[1:]), route: Tag(label[16:])}
		tags.upstream = upstreams[tags.route]
		name, until := [sha256.Size]byte(key[1+tagSize:]), time.Unix(int64(binary.BigEndian.Uint64(label[8:])), 0)
		if _, err := os.Stat(s.files.shardOf(tags.resource).path(tags.fileName(name))); err == nil || tags.upstream == (Tag{}) || until.Before(time.Now()) {
			continue
		}
		outdated := func() bool {
			history(func(tag Tag) { changed[tag] = true })
			return changed[everything] || tags.in(changed)
		}
		if err := s.files.write(tags, name, until, b.Get(append([]byte("r"), label[:8]...)), outdated); err != nil {
			return err
		}
	}
	return nil
}
