package fake

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // the imitations must not depend on the machine's zone files
)

// Berlin is the zone of the imitations' clocks.
var Berlin, _ = time.LoadLocation("Europe/Berlin")

// RMV imitates the departure boards and trips of a HAFAS API, whose errors repeat
// the key.
type RMV struct {
	Key       string
	Exhausted bool // the key's quota is used up
	// Lean leaves out the notes that make a board of 22 departures 118 KB.
	Lean bool
	// MostRows, unless it is zero, cuts boards short without saying so.
	MostRows int
}

// Board returns the path and query that a departure display asks for.
func Board(stop string, from time.Time) string {
	return "/hapi/departureBoard?id=" + stop + "&format=json&maxJourneys=22&duration=90&time=" + from.In(Berlin).Format("15:04")
}

// A Departure is one row of a board.
type Departure struct {
	Planned, Real time.Time
	Direction     string // no two have the same
}

// Departures returns the board for a query, as it is known at a moment. It is in
// the planned order, and a delayed train counts by its real time.
func (h RMV) Departures(query url.Values, now time.Time) (board []Departure) {
	now = now.In(Berlin)
	from, _ := time.ParseInLocation("2006-01-02 15:04",
		cmp.Or(query.Get("date"), now.Format(time.DateOnly))+" "+cmp.Or(query.Get("time"), now.Format("15:04")), Berlin)
	minutes, _ := strconv.Atoi(cmp.Or(query.Get("duration"), "60"))
	count, _ := strconv.Atoi(query.Get("maxJourneys"))
	count = min(cmp.Or(max(count, 0), math.MaxInt), cmp.Or(h.MostRows, math.MaxInt))
	until := from.Add(time.Duration(minutes) * time.Minute)

	// Stops have from two departures a minute to one an hour.
	const longestDelay = 20
	stop := query.Get("id")
	seed := int64(crc32.ChecksumIEEE([]byte(stop)))
	gap := [...]int64{30, 120, 240, 300, 450, 600, 600, 900, 900, 1200, 1800, 3600}[seed%12]
	for n := (from.Unix() - longestDelay*60 - seed%gap) / gap; len(board) < count; n++ {
		planned := time.Unix(n*gap+seed%gap, 0).Truncate(time.Minute).In(Berlin)
		if planned.After(until) {
			break
		}
		// One train in four is late, by an amount that changes every minute.
		d := Departure{Planned: planned, Real: planned}
		if chance := uint64(n+seed) * 0x9e3779b97f4a7c15 >> 40; chance%4 == 0 {
			d.Real = planned.Add(time.Duration((int64(chance/4)+now.Unix()/60)%longestDelay) * time.Minute)
		}
		if !d.Real.Before(from) && !d.Real.After(until) {
			d.Direction = "Wiesbaden " + stop + "/" + strconv.FormatInt(n, 10)
			board = append(board, d)
		}
	}
	return board
}

func (h RMV) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	query := r.URL.Query()
	fail := func(status int, code, text string) {
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"errorCode":%q,"errorText":%q}`, code, text+" for "+query.Get("accessId"))
	}
	switch {
	case query.Get("accessId") != h.Key:
		fail(http.StatusForbidden, "API_AUTH", "access denied")
	case h.Exhausted:
		fail(http.StatusBadRequest, "API_QUOTA", "quota exceeded")
	case query.Get("id") == "" && query.Get("originId") == "":
		fail(http.StatusBadRequest, "API_PARAM", "id is missing")
	case strings.HasSuffix(r.URL.Path, "/trip"):
		fmt.Fprint(w, trips(query.Get("time")))
	default:
		_, _ = w.Write(h.board(query, time.Now()))
	}
}

const note = `{"value":"Fahrradmitnahme begrenzt möglich","key":"FB","type":"A","routeIdxFrom":0,"routeIdxTo":21,"txtN":"Fahrrad"}`

var (
	notes     = `"Notes":{"Note":[` + strings.Repeat(note+",", 37) + note + `]},`
	reference = `"JourneyDetailRef":{"ref":"` + strings.Repeat("2|#VN#1#ST#1749", 27) + `"},"JourneyStatus":"P",` +
		`"name":"S8","type":"ST","stop":"Frankfurt (Main) Hauptbahnhof tief","reachable":true,`
)

// board has no list at all if there are no departures, as a real one.
func (h RMV) board(query url.Values, now time.Time) []byte {
	text, departures := []byte("{"), h.Departures(query, now)
	for i, d := range departures {
		if i == 0 {
			text = append(text, `"Departure":[{`...)
		} else {
			text = append(text, ",{"...)
		}
		if !h.Lean {
			text = append(append(text, reference...), notes...)
		}
		text = append(text, `"Product":[{"name":"S8","line":"S8","catOut":"S"}],"track":"103","directionFlag":"1","direction":"`...)
		text = append(text, d.Direction...)
		text = d.Planned.AppendFormat(append(text, `","time":"`...), `15:04:05","date":"2006-01-02"`)
		if !d.Real.Equal(d.Planned) {
			text = d.Real.AppendFormat(append(text, `,"rtTime":"`...), `15:04:05","rtDate":"2006-01-02"`)
		}
		text = append(text, '}')
	}
	if len(departures) > 0 {
		text = append(text, "],"...)
	}
	return fmt.Appendf(text, `"serverVersion":"2.52.0","planRtTs":%q}`, now.In(Berlin).Format(time.RFC3339))
}

// trips returns six connections of three legs each, 250 KB in all.
func trips(from string) string {
	place := fmt.Sprintf(`{%s"name":"Frankfurt (Main) Industriehof","time":"%s:00","rtTime":"%[2]s:00","track":"2"}`, notes, from)
	leg := fmt.Sprintf(`{%s"Origin":%s,"Destination":%[2]s,"type":"JNY","name":"U7","direction":"Enkheim"}`, notes, place)
	trip := fmt.Sprintf(`{"duration":"PT26M","LegList":{"Leg":[%s,%[1]s,%[1]s]}}`, leg)
	return `{"Trip":[` + strings.Repeat(trip+",", 5) + trip + `]}`
}
