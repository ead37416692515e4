package report

import (
	"bytes"
	_ "embed"
	"html/template"
	"io"
)

//go:embed page.html
var pageTemplate string

// WriteHTML writes the document as one page that loads nothing else and runs
// no script.
func (d Document) WriteHTML(w io.Writer) error {
	page, err := template.New("page").Funcs(template.FuncMap{"svg": inlineSVG}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	var body bytes.Buffer
	for _, block := range d.Blocks {
		if err := page.ExecuteTemplate(&body, block.html(), block); err != nil {
			return err
		}
	}
	return page.Execute(w, struct {
		Title string
		Body  template.HTML
	}{d.Title, template.HTML(body.String())})
}

// inlineSVG may vouch for its result because vgsvg escapes all text.
func inlineSVG(f figure) (template.HTML, error) {
	svg, err := drawSVG([]figure{f})
	_, element, _ := bytes.Cut(svg, []byte("-->")) // what precedes it belongs to an XML file
	return template.HTML(element), err
}

func (Heading) html() string { return "heading" }
func (Text) html() string    { return "text" }
func (Code) html() string    { return "code" }
func (Table) html() string   { return "table" }
func (Bars) html() string    { return "bars" }
func (Chart) html() string   { return "chart" }
