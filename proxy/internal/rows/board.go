package rows

import (
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagger/stagger/proxy/internal/trim"
)

// surelyWhole is the number of rows below which a board has not been cut short.
// An upstream may give fewer rows than it was asked for without saying so, but no
// such cap is this low.
const surelyWhole = 20

// A Board is an answer, and where its rows are in it.
type Board struct {
	body []byte
	rows []row
	// The board holds every row from start up to and including end, and perhaps
	// some more. These times and those of the rows are Unix seconds.
	start, end int64
}

type row struct {
	at         int64
	begin, end int32 // in the body
}

// Read finds the rows in the valid JSON of a board that starts at a given time.
// It returns nil if they are not as the layout says. An answer without the list
// is a board without rows.
func (l *Layout) Read(body []byte, start time.Time) *Board {
	list := gjson.ParseBytes(body)
	if l.List != "" {
		list = list.Get(trim.Path(l.List))
	}
	if list.Exists() && !list.IsArray() {
		return nil
	}
	b, last := &Board{body: body, start: start.Unix()}, start.In(l.Zone)
	for _, value := range list.ForEach {
		at, earliest, ok := l.timesOf(value, last)
		if !ok {
			return nil
		}
		b.rows = append(b.rows, row{at.Unix(), int32(value.Index), int32(value.Index + len(value.Raw))})
		last = earliest
	}

	b.end = last.Unix() - 1 // more rows of the same minute may be missing
	if l.Minutes.Fetch > 0 {
		asked := b.start + 60*int64(l.Minutes.Fetch) - 1
		if b.end > asked || len(b.rows) < surelyWhole && (l.Count.Fetch == 0 || len(b.rows) < l.Count.Fetch) {
			b.end = asked
		}
	}
	return b
}

// timesOf returns the time by which a row counts, and the earliest of its times.
// The upstream may sort by any of them, so the rows after it are only known to be
// no earlier than that.
func (l *Layout) timesOf(row gjson.Result, previous time.Time) (counts, earliest time.Time, ok bool) {
	// A gap of a night between two rows is likelier than a delay of six hours.
	expected := previous.Add(6 * time.Hour)
	for _, field := range l.Times {
		text := row.Get(trim.Path(field)).String()
		if text == "" {
			continue
		}
		t, form, parsed := parseTime(text, expected)
		if !parsed {
			return t, t, false
		}
		if form.isTimeOfDay() {
			t = nearest(t, expected)
		}
		if !ok {
			counts, earliest, ok = t, t, true
		} else if t.Before(earliest) {
			earliest = t
		}
	}
	return counts, earliest, ok
}

// Size returns the memory that the board takes beside its body.
func (b *Board) Size() int64 { return 100 + 16*int64(cap(b.rows)) }

// Cut returns the answer with only the rows that a caller has asked for, in the
// upstream's order. It reports false if the board may lack some of them.
func (b *Board) Cut(a Ask) (_ []byte, ok bool) {
	from, until := a.from.Unix(), a.from.Unix()+60*int64(a.minutes)
	if from < b.start {
		return nil, false
	}
	wanted, size := make([]row, 0, 32), 0
	for _, r := range b.rows {
		if r.at >= from && (a.minutes == 0 || r.at <= until) && (a.count == 0 || len(wanted) < a.count) {
			wanted, size = append(wanted, r), size+int(r.end-r.begin)+1
		}
	}
	hasCount, hasSpan := a.count > 0 && len(wanted) == a.count, a.minutes > 0 && until <= b.end
	if !hasCount && !hasSpan {
		return nil, false
	}
	if len(b.rows) == 0 {
		return b.body, true
	}

	head, tail := b.body[:b.rows[0].begin], b.body[b.rows[len(b.rows)-1].end:]
	cut := append(make([]byte, 0, len(head)+size+len(tail)), head...)
	for i, r := range wanted {
		if i > 0 {
			cut = append(cut, ',')
		}
		cut = append(cut, b.body[r.begin:r.end]...)
	}
	return append(cut, tail...), true
}
