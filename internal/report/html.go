package report

import (
	"bytes"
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
	var body strings.Builder
	for _, block := range d.Blocks {
		markup, err := block.html()
		if err != nil {
			return err
		}
		fmt.Fprintln(&body, markup)
	}
	_, err := strings.NewReplacer("{title}", escape(d.Title), "{body}", body.String()).WriteString(w, pageFrame)
	return err
}

// escape must be applied to all text, in elements and in quoted attributes.
func escape(text string) string { return html.EscapeString(strings.ToValidUTF8(text, "\uFFFD")) }

func (h Heading) html() (string, error) { return "<h2>" + escape(string(h)) + "</h2>", nil }
func (t Text) html() (string, error)    { return "<p>" + escape(string(t)) + "</p>", nil }
func (c Code) html() (string, error)    { return "<pre><code>" + escape(string(c)) + "</code></pre>", nil }
func (b Bars) html() (string, error)    { return figureHTML(b, b.Title, "") }
func (c Chart) html() (string, error)   { return figureHTML(c, c.Title, c.Caption) }

func (t Table) html() (string, error) {
	var out strings.Builder
	numeric := t.numeric()
	row := func(tag string, cells []string) {
		out.WriteString("<tr>")
		for i, cell := range cells {
			class := ""
			if numeric[i] {
				class = ` class="number"`
			}
			fmt.Fprintf(&out, "<%s%s>%s</%[1]s>", tag, class, escape(cell))
		}
		out.WriteString("</tr>\n")
	}
	if t.Header != nil {
		row("th", t.Header)
	}
	for _, cells := range t.Rows {
		row("td", cells)
	}
	return `<div class="wide"><table>` + "\n" + out.String() + "</table></div>", nil
}

// figureHTML can take the SVG as it is, because vgsvg escapes all text.
func figureHTML(f figure, title, caption string) (string, error) {
	svg, err := drawSVG([]figure{f})
	_, element, _ := bytes.Cut(svg, []byte("-->")) // what precedes it belongs to an XML file
	return fmt.Sprintf(`<figure><div class="wide" role="img" aria-label="%s">%s</div><figcaption>%s</figcaption></figure>`,
		escape(title), element, escape(caption)), err
}
