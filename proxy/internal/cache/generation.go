package cache

import (
	"sync"
	"sync/atomic"
)

// A generation is the time between two invalidations of a tag. A fetch takes the
// current ones of its resource and its route before it does anything else, and
// all that it stores is void once either has ended. So one flag outdates the
// copies of every caller, and also settles this race:
//
//	GET goes upstream; PUT succeeds and invalidates; GET stores the old body.
type generation struct {
	tag   Tag
	ended atomic.Bool
	users int // guarded by generations.mu
}

// generations holds the current generation of each tag that is in use.
type generations struct {
	mu      sync.Mutex
	current map[Tag]*generation
}

// A lineage is the generations that a fetch began in. Whoever keeps one has
// taken or retained it, and must release it.
type lineage struct {
	all *generations
	of  [2]*generation
}

func (gs *generations) take(resource, route Tag) lineage {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	if gs.current == nil {
		gs.current = map[Tag]*generation{}
	}
	l := lineage{all: gs}
	for i, tag := range [...]Tag{resource, route} {
		if gs.current[tag] == nil {
			gs.current[tag] = &generation{tag: tag}
		}
		l.of[i] = gs.current[tag]
		l.of[i].users++
	}
	return l
}

// everything is the tag that stands for all.
var everything Tag

func (gs *generations) end(tag Tag) {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	if tag == everything {
		for _, g := range gs.current {
			g.ended.Store(true)
		}
		clear(gs.current)
	} else if g := gs.current[tag]; g != nil {
		g.ended.Store(true)
		delete(gs.current, tag)
	}
}

func (l lineage) resource() Tag { return l.of[0].tag }
func (l lineage) route() Tag    { return l.of[1].tag }
func (l lineage) ended() bool   { return l.of[0].ended.Load() || l.of[1].ended.Load() }

func (l lineage) retain()  { l.addUsers(1) }
func (l lineage) release() { l.addUsers(-1) }

func (l lineage) addUsers(n int) {
	l.all.mu.Lock()
	defer l.all.mu.Unlock()
	for _, g := range l.of {
		if g.users += n; g.users == 0 && l.all.current[g.tag] == g {
			delete(l.all.current, g.tag)
		}
	}
}
