package rows_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stagger/stagger/proxy/internal/rows"
)

var (
	zone   = time.FixedZone("", 2*3600)
	now    = time.Date(2026, time.June, 10, 23, 50, 30, 0, zone)
	layout = rows.Layout{
		List: "stop.rows", Times: []string{"real.at", "at"}, Zone: zone, TimeParam: "from",
		Count: rows.Bound{Param: "n", Fetch: 4}, Minutes: rows.Bound{Param: "span", Default: 30, Fetch: 120},
	}
)

func TestBoardIsAskedForInTheCallersOwnForm(t *testing.T) {
	for query, want := range map[string]string{
		"from=23:55":                       "from=23:48",
		"from=00%3A05%3A00":                "from=23:48:00",
		"from=2026-06-10T21:55:00Z":        "from=2026-06-10T23:48:00%2B02:00",
		"from=2026-06-11T00:10":            "from=2026-06-10T23:48",
		"from=1781128500":                  "from=1781128080",
		"from=12:00":                       "from=11:40",
		"FROM=12:00":                       "",
		"from=noon":                        "",
		"from=1200":                        "",
		"from=12:00&from=13:00":            "",
		"from=23:55&n=-1":                  "",
		"from=23:55&span=1000000000000000": "",
	} {
		var got string
		if a, ok := layout.Ask(query, now); ok {
			got = a.StartQuery()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
}

func TestBoardWithoutADateDoesNotStartYesterday(t *testing.T) {
	if a, _ := layout.Ask("from=00:05", now.Add(10*time.Minute)); a.StartQuery() != "from=00:00" {
		t.Errorf("got %s", a.StartQuery())
	}
}

func TestCut(t *testing.T) {
	const (
		late  = `{"at":"23:45","real":{"at":"00:02"}}`
		soon  = `{"at":"2026-06-10T23:55:00+02:00"}`
		next  = `{"at":1781129400}` // 00:10
		later = `{"at":"00:40:00"}`
		short = late + "," + soon + "," + next
		full  = short + "," + later // as many as were asked for, so there may be more
	)
	wrap := func(list string) string { return `{"a":1,"stop":{"rows":[` + list + `]},"z":2}` }
	const unsure = "unsure"
	for _, c := range []struct{ board, query, want string }{
		{full, "from=23:50&n=2", late + "," + soon},
		{full, "from=23:56&n=2", late + "," + next},
		{full, "from=00:03", next},
		{full, "from=23:50&span=4", ""},
		{full, "from=00:15&n=1", later},
		{full, "from=00:15&n=2", unsure},
		{short, "from=00:05&n=2", next},
		{short, "from=00:05&span=120", unsure},
		{short, "from=23:30", unsure},
		{"", "from=23:55", ""},
	} {
		first, _ := layout.Ask("from=23:50", now)
		a, _ := layout.Ask(c.query, now)
		got, ok := layout.Read([]byte(wrap(c.board)), first.Start).Cut(a)
		if ok != (c.want != unsure) || ok && string(got) != wrap(c.want) {
			t.Errorf("%s of %s: got %s, %t, want %s", c.query, c.board, got, ok, c.want)
		}
	}
}

func FuzzCut(f *testing.F) {
	f.Add(` {"stop": {"rows": [ {"at":"23:55"} , {"at":"00:10","real":{"at":"00:12"}} ]}}`, "from=00:00&n=1")
	f.Add(`{"stop":{"rows":[{"at":"soon"}]}}`, "")
	f.Add(`{"stop":{"rows":{}}}`, "from=%")
	f.Add(`{"stop":[{"rows":[1]}]}`, "from=23:55")
	f.Fuzz(func(t *testing.T, body, query string) {
		a, ok := layout.Ask(query, now)
		if !ok || !json.Valid([]byte(body)) {
			return
		}
		if board := layout.Read([]byte(body), a.Start); board != nil {
			if cut, ok := board.Cut(a); ok && !json.Valid(cut) {
				t.Errorf("%q becomes %q", body, cut)
			}
		}
	})
}

func TestAnswerThatIsItselfTheList(t *testing.T) {
	bare := layout
	bare.List = ""
	a, _ := bare.Ask("from=00:00", now)
	got, _ := bare.Read([]byte(` [{"at":"23:55"}, {"at":"00:10"}]`), a.Start).Cut(a)
	if want := ` [{"at":"00:10"}]`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
