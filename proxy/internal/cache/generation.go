package cache

import (
	"runtime"
	"sync"
	"sync/atomic"
	"weak"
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
}

// dependencies are the generations that a fetch began in.
type dependencies struct{ resource, route *generation }

func (d dependencies) ended() bool { return d.resource.ended.Load() || d.route.ended.Load() }

// generations holds the current generation of each tag, for as long as some copy
// or fetch depends on it. Callers choose the tags, so it must not keep them all.
type generations struct {
	mu      sync.Mutex
	current map[Tag]weak.Pointer[generation]
}

// everything is the tag that stands for all.
var everything Tag

func (gs *generations) of(tag Tag) *generation {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	g := gs.current[tag].Value()
	if g == nil {
		g = &generation{tag: tag}
		gs.current[tag] = weak.Make(g)
		runtime.AddCleanup(g, gs.forget, tag)
	}
	return g
}

func (gs *generations) forget(tag Tag) {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	if gs.current[tag].Value() == nil { // or else a later generation has the tag
		delete(gs.current, tag)
	}
}

func (gs *generations) end(tag Tag) {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	ending := gs.current
	if tag != everything {
		ending = map[Tag]weak.Pointer[generation]{tag: gs.current[tag]}
	}
	for tag, pointer := range ending {
		if g := pointer.Value(); g != nil {
			g.ended.Store(true)
		}
		delete(gs.current, tag)
	}
}
