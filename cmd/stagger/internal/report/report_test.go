package report_test

import (
	"bytes"
	"encoding/xml"
	"errors"
	"image/png"
	"io"
	"math"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stagger/stagger/cmd/stagger/internal/report"
	"github.com/stagger/stagger/internal/load"
)

const hostile = "\"></title></text><script>window.ran=1</script><img src=x>\x1b[2J\u202e"

func hostileDocument() report.Document {
	return report.Document{Title: hostile, Blocks: []report.Block{
		report.Heading(hostile), report.Text(hostile), report.Code(hostile),
		report.Table{Header: []string{hostile, "n"}, Rows: [][]string{{hostile, "1"}}},
		report.Bars{Title: hostile, Items: []report.Bar{{Label: hostile, Value: 3}}},
		report.Chart{Title: hostile, Caption: hostile, Unit: "per second", Values: load.Series{1, 9, 2}, Floor: 4, Top: 20},
	}}
}

// dayWithSpike is a quiet day with one busy second.
func dayWithSpike(at int) report.Document {
	day := make(load.Series, 86400)
	day[at] = 2000
	return report.Document{Blocks: []report.Block{report.Chart{Title: "a day", Values: day}}}
}

func render(t *testing.T, write func(io.Writer) error) *bytes.Buffer {
	t.Helper()
	var out bytes.Buffer
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return &out
}

func text(t *testing.T, d report.Document) string {
	t.Helper()
	return render(t, func(w io.Writer) error { return d.WriteText(w, 80) }).String()
}

func TestOneSecondSpikeSurvivesInTheTerminal(t *testing.T) {
	for _, at := range []int{0, 1, 1329, 43_211, 86_399} {
		drawn := text(t, dayWithSpike(at))
		if top := strings.Split(drawn, "\n")[1]; !strings.Contains(top, "2000") || !strings.ContainsAny(top, "╭╮") {
			t.Errorf("the spike at %d is lost:\n%s", at, drawn)
		}
		for line := range strings.Lines(drawn) {
			if utf8.RuneCountInString(line) > 81 {
				t.Errorf("wider than 80 columns: %s", line)
			}
		}
	}
}

func TestOneSecondSpikeSurvivesInThePicture(t *testing.T) {
	picture, err := png.Decode(render(t, dayWithSpike(43_211).WritePNG))
	if err != nil {
		t.Fatal(err)
	}
	blue, y := 0, picture.Bounds().Dy()/3
	for x := range picture.Bounds().Dx() {
		if r, _, b, _ := picture.At(x, y).RGBA(); b > 2*r {
			blue++
		}
	}
	if blue < 1 || blue > 6 {
		t.Errorf("the spike is %d pixels wide near its top", blue)
	}
}

func TestOddChartsDraw(t *testing.T) {
	for _, c := range []report.Chart{
		{Values: report.Samples{math.NaN()}}, {Values: report.Samples{-3, -1}}, {Values: report.Samples{1e-9, 1e300}},
		{}, {Values: load.Series{0}, Top: 1}, {Values: load.Series{5, 5}, Step: time.Millisecond}, {Values: make(load.Series, 500), Step: time.Hour, Start: time.Unix(1e9, 0)},
	} {
		d := report.Document{Blocks: []report.Block{c}}
		if !strings.Contains(text(t, d), "└") || !strings.Contains(render(t, d.WriteSVG).String(), "</svg>") {
			t.Errorf("no axis for %+v", c)
		}
		if _, figure, _ := strings.Cut(render(t, d.WriteHTML).String(), "<figure"); !strings.Contains(figure, "</svg>") || strings.Contains(figure, "NaN") {
			t.Errorf("no chart on the page for %+v", c)
		}
	}
}

func TestChartsShowTrueValuesAtRoundTimes(t *testing.T) {
	values := make(report.Samples, 300)
	values[75], values[200] = 0.06, math.NaN()
	d := report.Document{Blocks: []report.Block{report.Chart{Values: values, Start: time.Date(2026, 1, 1, 7, 58, 45, 0, time.UTC)}}}
	lines := strings.Split(text(t, d), "\n")
	column := func(line, mark string) int { return utf8.RuneCountInString(line[:max(strings.Index(line, mark), 0)]) }
	burst, label := column(lines[1], "╮"), column(lines[7], "08:00:00")+4
	if !strings.Contains(lines[1], "0.06") || burst < label-1 || burst > label+2 {
		t.Errorf("want a burst of 0.06 at 08:00:00:\n%s", text(t, d))
	}
	if svg := render(t, d.WriteSVG).String(); !strings.Contains(svg, ">0.06<") || !strings.Contains(svg, ">08:00:00<") {
		t.Error("the picture's axes lack 0.06 or 08:00:00")
	}
}

func TestACeilingSetsTheScale(t *testing.T) {
	d := report.Document{Blocks: []report.Block{report.Chart{Values: report.Samples{1, 7, 3}, Ceiling: 2000}}}
	if drawn := text(t, d); !strings.Contains(drawn, "2000") || !strings.Contains(render(t, d.WriteSVG).String(), ">2,000<") {
		t.Errorf("the scale does not reach 2,000:\n%s", drawn)
	}
}

func TestTextStaysText(t *testing.T) {
	if page := render(t, hostileDocument().WriteHTML).String(); strings.ContainsAny(page, "\x1b\u202e") {
		t.Error("control characters reach the page")
	}
	if drawn := text(t, hostileDocument()); strings.ContainsAny(drawn, "\x1b\u202e") {
		t.Errorf("control characters reach the terminal: %q", drawn)
	}

	svg := xml.NewDecoder(render(t, hostileDocument().WriteSVG))
	for {
		token, err := svg.Token()
		if errors.Is(err, io.EOF) {
			break
		}
		if element, _ := token.(xml.StartElement); err != nil || element.Name.Local == "script" {
			t.Fatalf("the SVG holds %v, error %v", token, err)
		}
	}

	table := report.Table{Header: []string{"id", "n"}, Rows: [][]string{{"=1+1", "-2.5"}, {"@a,b", " +x"}}}
	if got, want := render(t, table.WriteCSV).String(), "id,n\n'=1+1,-2.5\n\"'@a,b\",' +x\n"; got != want {
		t.Errorf("CSV %q, want %q", got, want)
	}
}

func TestEitherGoesToOneMediumEach(t *testing.T) {
	d := report.Document{Blocks: []report.Block{report.Either{Terminal: []report.Block{report.Text("abridged")}, Page: []report.Block{report.Text("unabridged")}}}}
	if drawn, page := text(t, d), render(t, d.WriteHTML).String(); drawn != "abridged\n" || !strings.Contains(page, ">unabridged<") || strings.Contains(page, ">abridged<") {
		t.Errorf("got %q and %q", drawn, page)
	}
}

func TestReadoutNamesTheTrueTimeOfAPeak(t *testing.T) {
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	for want, c := range map[string]report.Chart{
		"After 1h: 9":            {},
		"1h into the cycle: 9":   {Cycle: true},
		"2026-01-01 13:00:00: 9": {Start: noon},
		"2026-01-01 13:20:00: 9": {Start: noon, At: []time.Time{noon, noon.Add(80 * time.Minute)}},
	} {
		c.Values, c.Step = report.Samples{1, 9}, time.Hour
		if page := render(t, report.Document{Blocks: []report.Block{c}}.WriteHTML).String(); !strings.Contains(page, "<output>"+want+"<") {
			t.Errorf("the readout is not %q", want)
		}
	}
}
