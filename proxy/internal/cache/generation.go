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

// dependencies are the generations that a fetch began in. Whoever keeps them has
// taken or retained them, and must release them.
type dependencies struct {
	all *generations
	of  [2]*generation
}

func (gs *generations) take(resource, route Tag) dependencies {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	if gs.current == nil {
		gs.current = map[Tag]*generation{}
	}
	d := dependencies{all: gs}
	for i, tag := range [...]Tag{resource, route} {
		if gs.current[tag] == nil {
			gs.current[tag] = &generation{tag: tag}
		}
		d.of[i] = gs.current[tag]
		d.of[i].users++
	}
	return d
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

func (d dependencies) resource() Tag { return d.of[0].tag }
func (d dependencies) route() Tag    { return d.of[1].tag }
func (d dependencies) ended() bool   { return d.of[0].ended.Load() || d.of[1].ended.Load() }

func (d dependencies) retain()  { d.addUsers(1) }
func (d dependencies) release() { d.addUsers(-1) }

func (d dependencies) addUsers(n int) {
	d.all.mu.Lock()
	defer d.all.mu.Unlock()
	for _, g := range d.of {
		if g.users += n; g.users == 0 && d.all.current[g.tag] == g {
			delete(d.all.current, g.tag)
			g.ended.Store(true) // it would hear of no later write
		}
	}
}
