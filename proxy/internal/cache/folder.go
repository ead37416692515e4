package cache

import (
	"crypto/sha256"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stagger/stagger/internal/throttle"
	"github.com/stagger/stagger/proxy/internal/disk"
)

const (
	// feedLag is how old a hit's reading of the feed may be. A write or a purge
	// waits that long before it returns, so no later request can miss it.
	feedLag = time.Millisecond
	// retryEvery is how soon work that the folder has refused is tried again.
	retryEvery = time.Second
	// sweepEvery is how long expired copies may take up a disk that has room.
	sweepEvery = time.Hour
)

// A folderStore keeps copies in the state folder, where every proxy for the same
// upstream finds them, whether it runs later or at the same time.
//
// A copy is outdated by deleting its file, which needs no room on the disk. The
// folder's feed tells the other proxies to forget what they have in memory. No
// lock is held between a proxy that saves and one that removes. Instead they take
// their steps in opposite orders:
//
//	save:    open the file; read the feed; fill the file, unless it is outdated
//	remove:  append to the feed; delete the files that are there
//
// So either the one hears of the change, or the other finds the file.
type folderStore struct {
	folder *disk.Folder
	files  *copyFiles
	feed   *disk.Feed
	cache  *Cache

	log      *slog.Logger
	failures throttle.Warning

	started time.Time
	readAt  atomic.Int64 // when the last reading of the feed began, since started

	mu sync.Mutex
	// upstreams has that of each route since the start, so that a purge also
	// covers those that a reload has taken out.
	upstreams map[Tag]Tag
	urls      []string
	unremoved map[Tag]bool // their files could not be deleted, and are not read

	version1 disk.Takeover

	begin      sync.Once
	background sync.WaitGroup
}

// NewInFolder returns a cache whose copies outlast the process. They take up to
// twice size bytes of the disk.
func NewInFolder(size int64, folder *disk.Folder, log *slog.Logger) (*Cache, error) {
	feed, err := folder.Feed()
	if err != nil {
		return nil, err
	}
	c := New(size)
	s := &folderStore{folder: folder, feed: feed, cache: c, log: log, started: time.Now(), upstreams: map[Tag]Tag{}, unremoved: map[Tag]bool{}}
	s.files = newCopyFiles(folder.Path("copies.v2"), &c.memory.size, s.ours)
	c.store = s
	return c, nil
}

func (s *folderStore) close() {
	s.background.Wait()
	s.retryRemovals()
	s.feed.Close()
}

func (s *folderStore) setRoutes(upstreams map[Tag]string) {
	s.mu.Lock()
	for route, url := range upstreams {
		sum := sha256.Sum256([]byte("upstream " + strings.TrimSuffix(url, "/")))
		s.upstreams[route] = Tag(sum[:])
		if !slices.Contains(s.urls, url) {
			s.urls = append(s.urls, url)
		}
	}
	s.mu.Unlock()
	s.begin.Do(func() { s.background.Go(s.maintain) })
	s.takeOverVersion1()
}

func (s *folderStore) maintain() {
	s.files.sweep(s.cache.ctx)
	close(s.files.counted)
	retries, sweeps := time.Tick(retryEvery), time.Tick(sweepEvery)
	for {
		select {
		case <-retries:
			s.retryRemovals()
			if !s.version1.Done() {
				s.takeOverVersion1()
			}
		case <-sweeps:
			s.files.sweep(s.cache.ctx)
		case <-s.cache.ctx.Done():
			return
		}
	}
}

func (s *folderStore) warn(text string, err error) {
	s.failures.Log(s.log, slog.LevelError, text, "error", err)
}

// ours returns the tags of this proxy's upstreams.
func (s *folderStore) ours() map[Tag]bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	set := map[Tag]bool{}
	for _, upstream := range s.upstreams {
		set[upstream] = true
	}
	return set
}

func (s *folderStore) catchUp(now time.Time) {
	if at := now.Sub(s.started); at-time.Duration(s.readAt.Load()) >= feedLag {
		s.feed.Read(s.hear)
		s.readAt.Store(int64(at))
	}
}

// hear forgets the copies in memory of a resource, a route or an upstream that
// another proxy has outdated. If the feed has lost entries, the tag is everything,
// and the copies that still hold are loaded again from their files.
func (s *folderStore) hear(tag Tag) {
	s.cache.generations.end(tag)
	s.mu.Lock()
	defer s.mu.Unlock()
	for route, upstream := range s.upstreams {
		if upstream == tag {
			s.cache.generations.end(route)
		}
	}
}

func (s *folderStore) invalidate(resource Tag) {
	s.outdate(resource, func() error { return s.files.removeResource(resource) })
}

func (s *folderStore) purge(route Tag) {
	tags := map[Tag]bool{route: true}
	if route == everything {
		tags = s.ours() // other upstreams are the business of other proxies
	}
	for tag := range tags {
		s.outdate(tag, func() error { return s.files.removeTagged(map[Tag]bool{tag: true}) })
	}
}

// outdate does for other proxies what [Cache.outdate] does for this one.
func (s *folderStore) outdate(tag Tag, remove func() error) {
	s.feed.Append(tag, s.hear)
	if err := remove(); err != nil {
		s.warn("outdated copies cannot be deleted from the state folder", err)
		s.removeLater(tag)
	}
	s.feed.Append(tag, s.hear)
	time.Sleep(feedLag)
}

// removeLater keeps a tag's files from being read until they have been deleted.
func (s *folderStore) removeLater(tag Tag) {
	ours := s.ours()
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.unremoved) < maxChanges {
		s.unremoved[tag] = true
	} else {
		maps.Copy(s.unremoved, ours)
	}
}

func (s *folderStore) retryRemovals() {
	s.mu.Lock()
	tags := maps.Clone(s.unremoved)
	s.mu.Unlock()
	if len(tags) == 0 || s.files.removeTagged(tags) != nil {
		return
	}
	for tag := range tags {
		s.feed.Append(tag, s.hear)
		s.mu.Lock()
		delete(s.unremoved, tag)
		s.mu.Unlock()
	}
}

func (s *folderStore) lease(Key, time.Duration) lease {
	if s.version1.Held() {
		s.takeOverVersion1() // before a call is spent on what it may have
	}
	return s
}

// tagsOf reports false if the folder must not be used for a copy.
func (s *folderStore) tagsOf(a address) (_ fileTags, usable bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	tags := fileTags{a.deps.resource.tag, a.deps.route.tag, s.upstreams[a.deps.route.tag]}
	return tags, !tags.in(s.unremoved)
}

// load always has the claim. Proxies on one folder seldom run side by side for
// long, so two that miss at the same moment both fetch.
func (s *folderStore) load(from []address, room *reservation, _ bool) (records []record, claimed bool) {
	for _, a := range from {
		tags, usable := s.tagsOf(a)
		if !usable {
			continue
		}
		sealed := s.files.shardOf(tags.resource).read(tags.fileName(nameOf(a.key)), room)
		if sealed == nil {
			continue
		}
		if r, ok := room.unseal(a, sealed); ok && time.Now().Before(r.Until) {
			records = append(records, r)
		}
	}
	return records, true
}

func (s *folderStore) end(records []record) {
	for _, r := range records {
		outdated := func() bool {
			s.feed.Read(s.hear)
			return r.deps.ended() || s.cache.memory.hasReplaced(r)
		}
		if tags, usable := s.tagsOf(r.address); usable {
			s.noteSave(s.files.write(tags, nameOf(r.key), r.Until, r.seal(), outdated))
		}
	}
}

// SaveError returns why the state folder has refused the last copy. It is empty if
// that was saved, or there is no folder.
func (c *Cache) SaveError() string {
	cause, _ := c.saveError.Load().(string)
	return cause
}

func (s *folderStore) noteSave(err error) {
	if err == nil {
		s.cache.saveError.Store("")
		return
	}
	s.warn("copies cannot be saved in the state folder, and will not outlast a restart", err)
	if onPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = onPath.Err // the path is a row of digests
	}
	s.cache.saveError.Store(err.Error())
}
