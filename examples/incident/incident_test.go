package incident

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// play runs the controller for an hour, and returns what analyze makes of the server's log.
func play(t *testing.T, wait requeue) string {
	var accessLog bytes.Buffer
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour+time.Second)
		defer cancel()
		server := slog.New(slog.NewJSONHandler(&accessLog, nil))
		control(ctx, wait, func(object string) { server.Info("request", "client", "operator", "path", object) })
	})

	analyze := exec.Command("go", "run", "github.com/stagger/stagger/cmd/stagger", "analyze", "-")
	analyze.Stdin, analyze.Stderr = &accessLog, os.Stderr
	report, err := analyze.Output()
	if err != nil {
		t.Fatal(err)
	}
	// The details begin with a heading, which is underlined.
	answer, _, _ := strings.Cut(string(report), "\n──")
	answer = answer[:strings.LastIndex(answer, "\n\n")]
	fmt.Printf("\n%s\n\n", answer)
	return answer
}

func TestOnePeriodForAllMakesAHerd(t *testing.T) {
	answer := play(t, onePeriod)
	for _, want := range []string{"Found 1 herd: a controller", "stagger.RequeueAfter(", "peak 500 a second"} {
		if !strings.Contains(answer, want) {
			t.Errorf("the answer lacks %q", want)
		}
	}
}

func TestRequeueAfterEndsIt(t *testing.T) {
	answer := play(t, ownSlot)
	for _, want := range []string{"No herd", "peak 3 a second"} {
		if !strings.Contains(answer, want) {
			t.Errorf("the answer lacks %q", want)
		}
	}
}
