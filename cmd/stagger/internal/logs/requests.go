package logs

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

// A lineParser splits lines and reads their times, on one goroutine.
type lineParser struct {
	layout *layout
	split  splitter
	cells  [][]byte
	clock  clock
	joined []byte
	dates  dateVotes
	tally
}

func (f *file) newLineParser() lineParser {
	return lineParser{
		layout: f.layout, split: f.layout.newSplitter(),
		cells: make([][]byte, len(f.layout.format.fields)), clock: clock{calendar: f.calendar},
	}
}

// parse fills the cells and returns when the line's request began, with the
// shift for its other reading. It counts a line that is no entry as skipped.
func (p *lineParser) parse(l line) (milli, shift int64, ok bool) {
	kind := p.split(l, p.cells)
	if kind == entry && !l.tooLong {
		stamp := p.layout.stamp(p.cells, &p.joined)
		if at, ok := p.clock.parse(stamp); ok {
			if at = at.plus(-p.layout.took(p.cells)); at.isValid() {
				p.entries++
				milli, shift = p.dates.vote(at, stamp)
				return milli, shift, true
			}
		}
	}
	p.skip(l, kind)
	return 0, 0, false
}

// A batch is one block on its way from text to entries.
type batch struct {
	lineParser
	block    block
	requests traffic.Batch
	parsing  sync.WaitGroup
}

func (b *batch) parseBlock() {
	layout, cells := b.layout, b.cells
	var e traffic.Entry
	for l := range b.block.lines() {
		milli, shift, ok := b.parse(l)
		if !ok || layout.stage >= 0 && slices.Contains(layout.ignoredStages, string(cells[layout.stage])) {
			continue
		}
		if layout.wholeMinutes {
			milli += randomMilli(l.number)
		}
		e.Milli, e.Shift, e.Client = milli, shift, clientName(cell(cells, layout.client))
		e.Workload, e.Agent = cell(cells, layout.workload), cell(cells, layout.agent)
		e.Path, e.Chosen = cell(cells, layout.path), cell(cells, layout.chosen)
		b.requests.Add(&e)
	}
}

// randomMilli returns a millisecond of a minute, always the same for one line.
func randomMilli(line int) int64 {
	return int64(rand.NewPCG(uint64(line), 0).Uint64() % uint64(time.Minute.Milliseconds()))
}

// readRequests keeps a ring of batches. While others are being parsed, it adds
// the oldest to the log, in the file's order, and gives it the next block.
func (f *file) readRequests() error {
	ring := make([]batch, min(2*runtime.GOMAXPROCS(0), 8))
	if f.layout.format.inOrder {
		ring = ring[:1]
	}
	for i := range ring {
		ring[i].lineParser = f.newLineParser()
		defer ring[i].parsing.Wait()
	}
	for turn, idle := 0, 0; idle < len(ring); turn++ {
		b := &ring[turn%len(ring)]
		f.collect(b)
		if err := f.goOn(); err != nil {
			return err
		}
		if !f.blocks.more() {
			idle++
			continue
		}
		var err error
		if b.block, err = f.blocks.next(b.block.text); err != nil {
			return err
		}
		b.parsing.Go(b.parseBlock)
	}
	return nil
}

// collect waits for a batch, and empties it into the log.
func (f *file) collect(b *batch) {
	b.parsing.Wait()
	f.requests.Take(&b.requests)
	f.take(&b.lineParser)
}

// take moves a parser's counts to the file's.
func (f *file) take(p *lineParser) {
	f.add(p.tally)
	f.dates.add(p.dates)
	p.tally = tally{}
}
