package fake

import (
	"fmt"
	"net/http"
	"strings"
)

// RMV imitates the departure board of a HAFAS API, whose errors repeat the key.
type RMV struct {
	Key       string
	Exhausted bool // the key's quota is used up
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
	case query.Get("id") == "":
		fail(http.StatusBadRequest, "API_PARAM", "id is missing")
	default:
		journey := departure(query.Get("id"), query.Get("time"))
		fmt.Fprintf(w, `{"stop":%q,"time":%q,"Departure":[%s%s]}`,
			query.Get("id"), query.Get("time"), strings.Repeat(journey+",", 21), journey)
	}
}

// departure returns one of the 22 that make a board of 118 KB. As on a real one,
// a display reads about 200 bytes of each. Its track is the stop, so that a test
// can tell boards apart.
func departure(stop, time string) string {
	const note = `{"value":"Fahrradmitnahme begrenzt möglich","key":"FB","type":"A","routeIdxFrom":0,"routeIdxTo":21,"txtN":"Fahrrad"}`
	return fmt.Sprintf(`{"JourneyDetailRef":{"ref":%q},"JourneyStatus":"P",`+
		`"Product":[{"name":"S8","internalName":"S8","displayNumber":"S8","num":"35842","line":"S8","catOut":"S","catCode":"3","operator":"DB Regio"}],`+
		`"Notes":{"Note":[%s%s]},"name":"S8","type":"ST","stop":"Frankfurt (Main) Hauptbahnhof tief","stopExtId":%q,`+
		`"time":"%[5]s:00","date":"2026-06-10","track":%[4]q,"rtTime":"%[5]s:00","rtDate":"2026-06-10","reachable":true,`+
		`"direction":"Wiesbaden Hauptbahnhof über Frankfurt Flughafen und Mainz","directionFlag":"1"}`,
		strings.Repeat("2|#VN#1#ST#1749", 27), strings.Repeat(note+",", 37), note, stop, time)
}
