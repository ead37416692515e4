package report_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/stagger/stagger/cmd/stagger/internal/report"
	"github.com/stagger/stagger/cmd/stagger/internal/report/reporttest"
	"github.com/stagger/stagger/internal/load"
)

// A tab shows a document that a test can replace. With none, its server fails.
type tab struct {
	t        *testing.T
	ctx      context.Context
	document atomic.Pointer[report.Document]
	requests atomic.Int32
}

func open(t *testing.T, d report.Document) *tab {
	t.Helper()
	b := &tab{t: t}
	b.document.Store(&d)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		b.requests.Add(1)
		if d := b.document.Load(); d != nil {
			_ = d.WriteHTML(w)
		} else {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	t.Cleanup(server.Close)
	b.ctx = reporttest.Open(t, server.URL)
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func eval[T any](b *tab, script string) T {
	b.t.Helper()
	got, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
	if err != nil {
		b.t.Fatal(err)
	}
	return got
}

// await fails unless the first element of a kind comes to have a text.
func (b *tab) await(selector, want string) {
	b.t.Helper()
	var got string
	for range 1000 {
		if got = eval[string](b, fmt.Sprintf(`document.querySelector(%q)?.textContent ?? ""`, selector)); strings.HasPrefix(got, want) && (want != "" || got == "") {
			return
		}
		b.do(chromedp.Sleep(20 * time.Millisecond))
	}
	b.t.Fatalf("%s says %q, want %q", selector, got, want)
}

// place returns a point in an element, given as fractions of its size.
func (b *tab) place(selector string, x, y float64) (float64, float64) {
	at := eval[[2]float64](b, fmt.Sprintf(`(r => [r.x + r.width*%g, r.y + r.height*%g])(document.querySelector(%q).getBoundingClientRect())`, x, y, selector))
	return at[0], at[1]
}

// threeBursts is a day of light load, with a burst of one second every six hours.
func threeBursts() report.Chart {
	day := slices.Repeat(load.Series{2, 3, 1}, 86400/3)
	day[6*3600+7], day[12*3600+8], day[18*3600+9] = 400, 2000, 750
	return report.Chart{Title: "a day", Unit: "a second", Values: day, Start: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)}
}

func TestPageFitsAPhoneAndKeepsTextAsText(t *testing.T) {
	d, long := hostileDocument(), strings.Repeat("W", 90)
	d.Add(threeBursts(), report.Code(long),
		report.Notice{Text: hostile, Facts: []report.Fact{{Name: "Last error", Value: hostile + long}}},
		report.Table{Header: strings.Fields("route requests hits misses failed refused oldest"), Rows: [][]string{strings.Fields(long + " 1,200,000 1,100,000 90,000 9,000 1,000 1h")}},
		report.Chart{Unit: "</script>" + hostile, Values: report.Samples{1, 2}},
		report.Grid{Title: hostile, Top: 2, Columns: []string{":00"}, Rows: []report.GridRow{{Label: "Mon", Values: []int{0, 2}}}, Cell: func(int, int) string { return hostile }},
		report.Timeline{Title: hostile, Columns: []string{"00:00"}, Rows: []report.TimelineRow{{Label: hostile + long, Busy: []bool{true, false}}}},
	)
	b := open(t, d)
	type view struct{ Cursors, Foreign, Loaded, OffScreen, Tiny int }
	got := eval[view](b, `(shown => ({
		Cursors: document.querySelectorAll(".cursor").length,
		Foreign: document.querySelectorAll("script:not([type]), img").length,
		Loaded: performance.getEntriesByType("resource").length,
		OffScreen: shown.map(e => e.getBoundingClientRect()).filter(r => r.left < 0 || r.right > 390).length,
		Tiny: shown.filter(e => parseFloat(getComputedStyle(e).fontSize) < 12).length,
	}))([...document.querySelectorAll("main *")].filter(e => e.checkVisibility()))`)
	if want := (view{Cursors: 5}); got != want || b.requests.Load() != 1 {
		t.Errorf("got %+v in %d requests, want %+v in one", got, b.requests.Load(), want)
	}
	b.await("h1", report.Printable(hostile))
	b.await("td", report.Printable(hostile))

	for scheme, darkPaper := range map[string]bool{"light": false, "dark": true} {
		b.do(chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
			features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
			_, err := cdp.Call(ctx, target, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
			return err
		}))
		reds := eval[[2]int](b, `(s => [s.backgroundColor, s.color].map(c => parseInt(c.slice(4))))(getComputedStyle(document.body))`)
		if paper, ink := reds[0], reds[1]; paper < 64 != darkPaper || ink > 192 != darkPaper {
			t.Errorf("the %s scheme has ink %d on paper %d", scheme, ink, paper)
		}
	}
}

func TestEachBurstCanBeReadByTouchKeyboardAndMouse(t *testing.T) {
	const first, second, third = "2026-03-01 06:00:07: 400 a second", "2026-03-01 12:00:08: 2,000 a second", "2026-03-01 18:00:09: 750 a second"
	b := open(t, report.Document{Blocks: []report.Block{threeBursts()}})
	b.await("output", second)
	b.do(chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.ArrowRight))
	b.await("output", third)
	b.do(chromedp.TapXY(b.place(".plot", 0.265, 0.5))) // a finger is a few pixels off
	b.await("output", first)
	b.do(chromedp.TapXY(b.place("button + button", 0.5, 0.5)))
	b.await("output", second)
	b.do(chromedp.MouseClickXY(b.place(".plot", 0.75, 0.5)))
	b.await("output", third)
}

func TestRefreshKeepsTheReadersPlaceAndTellsWhenItFails(t *testing.T) {
	version := func(title string, problems int) *report.Document {
		d := report.Document{Title: title, Refresh: 50 * time.Millisecond}
		d.Add(slices.Repeat([]report.Block{report.Notice{Text: "a problem"}}, problems)...)
		d.Add(report.Text(strings.Repeat("word ", 300)), report.Heading("Load"), threeBursts(), report.Text(strings.Repeat(title+" ", 600)))
		return &d
	}
	b := open(t, *version("good", 0))
	b.do(chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.ArrowLeft))
	const where = `scrollY > 0 && document.activeElement.matches(".plot") ? Math.round(document.activeElement.getBoundingClientRect().top) : -1`
	before := eval[int](b, where)

	b.document.Store(version("bad", 3))
	b.await("h1", "bad")
	b.await("output", "2026-03-01 06:00:07")
	if after := eval[int](b, where); before < 0 || after < before-1 || after > before+1 {
		t.Errorf("the chart with the focus moved from %d to %d", before, after)
	}

	b.document.Store(nil)
	b.await(".stale", "No answer")
	b.document.Store(version("good", 0))
	b.await(".stale", "")
}
