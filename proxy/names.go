package proxy

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stagger/stagger/proxy/internal/disk"
	"github.com/stagger/stagger/proxy/internal/upstream"
)

// Stored state is named after an upstream's URL, so that it outlasts a new name or
// order in the settings. This file has the two cases that a URL alone does not settle.

// identify returns the names of c's upstreams by their IDs. A name serves only to
// tell apart upstreams with one URL, so that a new name does not bring new quota.
func (p *Proxy) identify(c Config) map[upstream.ID]string {
	byURL := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(c.Upstreams)) {
		url := strings.TrimSuffix(c.Upstreams[name].URL, "/")
		byURL[url] = append(byURL[url], name)
	}
	ids := map[upstream.ID]string{}
	for url, names := range byURL {
		for number, name := range p.numbered(url, names) {
			if slices.Contains(names, name) {
				ids[upstream.ID{URL: url, Number: number}] = name
			}
		}
	}
	return ids
}

// numbered returns the names of a URL's upstreams by their numbers, and remembers
// them.
func (p *Proxy) numbered(url string, names []string) []string {
	known, loaded := p.names[url]
	if !loaded {
		known = recall[[]string](p.folder, url, "names")
	}
	p.names[url] = renumber(known, names)
	if !slices.Equal(known, p.names[url]) {
		remember(p.folder, url, "names", p.names[url])
	}
	return p.names[url]
}

// renumber leaves each known name in its place. A new name takes the place of one
// that is no longer used, or else goes at the end.
func renumber(known, names []string) []string {
	known = slices.Clone(known)
	for _, name := range names {
		unused := slices.IndexFunc(known, func(old string) bool { return !slices.Contains(names, old) })
		switch {
		case slices.Contains(known, name):
		case unused >= 0:
			known[unused] = name
		default:
			known = append(known, name)
		}
	}
	return known
}

// nameSlots tells the wake slots the name of their files. All of a proxy's
// upstreams share them, and each of those with a wake period remembers the name.
// So the slots stay for as long as one of these upstreams does.
func (p *Proxy) nameSlots(c Config) {
	if p.redis != nil {
		return
	}
	var all []string
	recalled := map[string]string{} // by the URL of each upstream with a wake period
	for _, r := range c.Routes {
		url := c.Upstreams[r.Upstream].URL
		all = append(all, url)
		if r.WakePeriod > 0 {
			recalled[strings.TrimSuffix(url, "/")] = ""
		}
	}
	waking := slices.Sorted(maps.Keys(recalled))
	for _, url := range waking {
		recalled[url] = recall[string](p.folder, url, "slots")
		p.slotsName = cmp.Or(p.slotsName, recalled[url])
	}
	for _, url := range waking {
		p.slotsName = cmp.Or(p.slotsName, fmt.Sprintf("%.12x", sha256.Sum256([]byte(url))))
		if recalled[url] != p.slotsName {
			remember(p.folder, url, "slots", p.slotsName)
		}
	}
	p.slots.SetFiles(p.slotsName, all)
}

// recall and remember use a record in the file of a URL's first upstream. The
// folder logs a failure, which costs nothing until the settings change.
func recall[T any](folder *disk.Folder, url, key string) (value T) {
	if folder != nil {
		_ = upstream.ID{URL: url}.File(folder).Use(func(f *disk.File) (err error) {
			value, err = disk.Load[T](f, key)
			return err
		})
	}
	return value
}

func remember[T any](folder *disk.Folder, url, key string, value T) {
	if folder != nil {
		_ = upstream.ID{URL: url}.File(folder).Use(func(f *disk.File) error { return disk.Store(f, key, value) })
	}
}
