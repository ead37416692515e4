package main

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
)

// analyzed plays the incident on virtual time, which rules out sockets.
func analyzed(t *testing.T, wait requeue) analysis {
	var accessLog bytes.Buffer
	synctest.Test(t, func(*testing.T) {
		server := logging(&accessLog)
		control(wait, func(object string) { server(nil, httptest.NewRequest(http.MethodGet, object, nil)) })
	})
	a, err := analyze(&accessLog)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestAnalyzeNamesTheControllerAndItsFix(t *testing.T) {
	a := analyzed(t, onePeriod)
	if a.Peak != objects || len(a.Herds) != 1 || a.Herds[0].Cause != "controller" || !strings.Contains(a.Herds[0].Go, "stagger.RequeueAfter") {
		t.Errorf("%+v", a)
	}
}

func TestTheFixEndsTheHerd(t *testing.T) {
	floor := objects / int(period.Seconds())
	if a := analyzed(t, ownSlot); len(a.Herds) > 0 || a.Peak < floor || a.Peak > floor+floor/10 {
		t.Errorf("%+v, where the floor is %d", a, floor)
	}
}
