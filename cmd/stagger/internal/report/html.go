package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html"
	"io"
	"strings"
	"unicode/utf8"
)

var (
	//go:embed page.html
	pageFrame string
	//go:embed page.css
	pageStyle string
	//go:embed page.js
	pageScript string
)

// WriteHTML writes the document as one page that loads nothing else. Its policy
// lets only its own script run, and the page is whole without that.
//
// It does without html/template, whose calls by name make the linker keep every
// method in the program: a third more binary for "stagger run" to load.
func (d Document) WriteHTML(w io.Writer) error {
	var body page
	body.add(d.Blocks)
	script := strings.ReplaceAll(pageScript, "\r", "") // as a browser does before it checks the digest
	digest := sha256.Sum256([]byte(script))
	policy := fmt.Sprintf("default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-%s'",
		base64.StdEncoding.EncodeToString(digest[:]))
	refresh := ""
	if d.Refresh > 0 {
		policy += "; connect-src 'self'"
		refresh = fmt.Sprintf(`<meta name="refresh-ms" content="%d"><noscript><meta http-equiv="refresh" content="%.0f"></noscript>`,
			d.Refresh.Milliseconds(), d.Refresh.Seconds())
	}
	_, err := strings.NewReplacer(
		"{policy}", policy, "{refresh}", refresh, "{style}", pageStyle, "{script}", script,
		"{title}", escape(d.Title), "{mood}", escape(string(d.Mood)), "{body}", body.String(),
	).WriteString(w, pageFrame)
	return err
}

// A page is markup in the making.
type page struct{ strings.Builder }

func (p *page) add(blocks []Block) {
	for _, block := range blocks {
		block.html(p)
	}
}

func (p *page) printf(format string, args ...any) { fmt.Fprintf(p, format, args...) }

// escape must be applied to all text, in elements and in quoted attributes.
func escape(text string) string { return html.EscapeString(Printable(text)) }

func (h Heading) html(out *page) { out.printf("<h2>%s</h2>\n", escape(string(h))) }
func (t Text) html(out *page)    { out.printf("<p>%s</p>\n", escape(string(t))) }
func (e Either) html(out *page)  { out.add(e.Page) }

func (n Notice) html(out *page) {
	out.printf(`<section class="notice"><p>%s</p><dl>`, escape(n.Text))
	for _, fact := range n.Facts {
		out.printf("<dt>%s</dt><dd>%s</dd>", escape(fact.Name), escape(fact.Value))
	}
	out.WriteString("</dl></section>\n")
}

func (c Code) html(out *page) {
	out.WriteString("<pre><code>")
	for line := range strings.Lines(strings.ReplaceAll(string(c), "\t", "    ")) {
		out.printf("<span>%s\n</span>", escape(strings.TrimSuffix(line, "\n")))
	}
	out.WriteString("</code></pre>\n")
}

// Widths in a table, in characters.
const (
	phoneWidth  = 48 // of a screen of 390 px
	shortColumn = 20 // a wider one may wrap, down to this
	columnGap   = 2
)

// html marks a table that is too wide for a phone. There each of its rows becomes
// a card, so that no column is off the screen.
func (t Table) html(out *page) {
	classes, width := make([]string, len(t.numeric())), 0
	for i, numeric := range t.numeric() {
		longest := t.longest(i)
		width += min(longest, shortColumn) + columnGap
		switch {
		case longest > shortColumn:
			classes[i] = "long"
		case numeric:
			classes[i] = "number"
		default:
			classes[i] = "short"
		}
	}
	layout := "columns"
	if width > phoneWidth {
		layout = "cards"
	}
	out.printf(`<div class="%s"><table>`+"\n", layout)
	if t.Header != nil {
		out.WriteString("<thead><tr>")
		for i, name := range t.Header {
			out.printf(`<th class="%s">%s</th>`, classes[i], escape(name))
		}
		out.WriteString("</tr></thead>\n")
	}
	names := make([]string, len(classes))
	copy(names, t.Header)
	for _, row := range t.Rows {
		out.WriteString("<tr>")
		for i, cell := range row {
			out.printf(`<td class="%s" data-name="%s">%s</td>`, classes[i], escape(names[i]), escape(cell))
		}
		out.WriteString("</tr>\n")
	}
	out.WriteString("</table></div>\n")
}

// longest returns the length of a column's longest cell, or word of its header.
func (t Table) longest(column int) (length int) {
	if t.Header != nil {
		for word := range strings.FieldsSeq(t.Header[column]) {
			length = max(length, utf8.RuneCountInString(word))
		}
	}
	for _, row := range t.Rows {
		length = max(length, utf8.RuneCountInString(row[column]))
	}
	return length
}
