package report_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/stagger/stagger/cmd/stagger/internal/report/reporttest"
)

func TestPageInChromium(t *testing.T) {
	html := render(t, hostileDocument().WriteHTML).String()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = io.WriteString(w, html)
	}))
	defer server.Close()

	ctx := reporttest.Open(t, server.URL)
	type view struct {
		Heading, Cell                     string
		Charts, Foreign, Loaded, Overflow int
	}
	got, err := chromedp.Run(ctx, chromedp.Evaluate[view](`({
		Heading: document.querySelector("h1").textContent,
		Cell: document.querySelector("td").textContent,
		Charts: [...document.querySelectorAll("figure svg")].filter(s => s.getBoundingClientRect().height > 30).length,
		Foreign: document.querySelectorAll("script, img").length,
		Loaded: performance.getEntriesByType("resource").length,
		Overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
	})`))
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(got.Heading, "<script>") || !strings.Contains(got.Cell, "<img src=x>") || got.Foreign != 0 {
		t.Errorf("text did not stay text: %+v", got)
	}
	if got.Charts != 2 || got.Overflow != 0 {
		t.Errorf("want two charts on a page that fits a narrow window: %+v", got)
	}
	if got.Loaded != 0 || requests.Load() != 1 {
		t.Errorf("the page loaded %d resources in %d requests", got.Loaded, requests.Load())
	}
}
