package cli

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyLongWorkShowsItsTime(t *testing.T) {
	for took, want := range map[time.Duration]string{
		time.Second / 2: "",
		8 * time.Second: "looking for 1s\nlooking for 6s\n",
	} {
		synctest.Test(t, func(t *testing.T) {
			var shown strings.Builder
			p := newProgress("looking")
			p.out, p.terminal = &shown, false
			stop := p.elapsed()
			time.Sleep(took)
			stop()
			if shown.String() != want {
				t.Errorf("after %v: got %q, want %q", took, shown.String(), want)
			}
		})
	}
}
