package report_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/stagger/stagger/internal/testenv"
)

func TestPageInChromium(t *testing.T) {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Program(t, "chromium", "chromium-browser", "google-chrome")),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // it will not start as root otherwise
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.WindowSize(500, 800),
	)
	html := render(t, hostileDocument().WriteHTML).String()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = io.WriteString(w, html)
	}))
	defer server.Close()

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	defer cancel()
	ctx, cancel = chromedp.NewContext(ctx)
	defer cancel()
	if err := chromedp.Do(ctx, chromedp.Navigate(server.URL)); err != nil {
		t.Fatal(err)
	}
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
