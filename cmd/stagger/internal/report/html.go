package report

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"html"
	"io"
	"strings"
)

//go:embed page.html
var pageFrame string

// WriteHTML writes the document as one page that loads nothing else and runs
// no script.
//
// It does without html/template, whose calls by name make the linker keep every
// method in the program: a third more binary for "stagger run" to load.
func (d Document) WriteHTML(w io.Writer) error {
	var body page
	for _, block := range d.Blocks {
		block.html(&body)
	}
	if body.err != nil {
		return body.err
	}
	_, err := strings.NewReplacer("{title}", escape(d.Title), "{body}", body.String()).WriteString(w, pageFrame)
	return err
}

// A page is markup in the making, and the first failure to draw a part of it.
type page struct {
	strings.Builder
	err error
}

// escape must be applied to all text, in elements and in quoted attributes.
func escape(text string) string { return html.EscapeString(Printable(text)) }

func (h Heading) html(out *page) { fmt.Fprintf(out, "<h2>%s</h2>\n", escape(string(h))) }
func (t Text) html(out *page)    { fmt.Fprintf(out, "<p>%s</p>\n", escape(string(t))) }
func (b Bars) html(out *page)    { out.figure(b, b.Title, "") }
func (c Chart) html(out *page)   { out.figure(c, c.Title, c.Caption) }

func (c Code) html(out *page) {
	lines := strings.Split(strings.ReplaceAll(string(c), "\t", "    "), "\n")
	for i, line := range lines {
		lines[i] = escape(line)
	}
	fmt.Fprintf(out, "<pre><code>%s</code></pre>\n", strings.Join(lines, "\n"))
}

func (t Table) html(out *page) {
	numeric := t.numeric()
	row := func(tag string, cells []string) {
		out.WriteString("<tr>")
		for i, cell := range cells {
			class := ""
			if numeric[i] {
				class = ` class="number"`
			}
			fmt.Fprintf(out, "<%s%s>%s</%[1]s>", tag, class, escape(cell))
		}
		out.WriteString("</tr>\n")
	}
	out.WriteString(`<div class="wide"><table>` + "\n")
	if t.Header != nil {
		row("th", t.Header)
	}
	for _, cells := range t.Rows {
		row("td", cells)
	}
	out.WriteString("</table></div>\n")
}

// figure can take the SVG as it is, because vgsvg escapes all text.
func (p *page) figure(f figure, title, caption string) {
	svg, err := drawSVG([]figure{f})
	p.err = cmp.Or(p.err, err)
	_, element, _ := bytes.Cut(svg, []byte("-->")) // what precedes it belongs to an XML file
	fmt.Fprintf(p, `<figure><div class="wide" role="img" aria-label="%s">%s</div><figcaption>%s</figcaption></figure>`+"\n",
		escape(title), element, escape(caption))
}
