package throttle

import (
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestALineStandsForTheEventsSinceTheLast(t *testing.T) {
	var out strings.Builder
	var w Warning
	log := slog.New(slog.NewTextHandler(&out, nil))
	for range 5 {
		w.Log(log, slog.LevelWarn, "trouble")
	}
	w.logged = w.logged.Add(-Interval)
	w.Log(log, slog.LevelWarn, "trouble")
	got := regexp.MustCompile(`times=\d+`).FindAllString(out.String(), -1)
	if want := []string{"times=1", "times=5"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
