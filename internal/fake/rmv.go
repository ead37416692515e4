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
		journey := `{"name":"S8","notes":"` + strings.Repeat("x", 6790) + `"}`
		fmt.Fprintf(w, `{"stop":%q,"time":%q,"Departure":[%s%s]}`,
			query.Get("id"), query.Get("time"), strings.Repeat(journey+",", 21), journey)
	}
}
