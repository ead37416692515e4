package traffic

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestALogHoldsWhatWasAddedInOrderOfTime(t *testing.T) {
	type request struct {
		milli         int64
		client, agent string
	}
	rapid.Check(t, func(t *rapid.T) {
		b, shifted := NewBuilder(), rapid.Bool().Draw(t, "shifted")
		var want, got []request
		for range rapid.IntRange(0, 300).Draw(t, "requests") {
			r := request{rapid.Int64Range(Earliest, Latest-5).Draw(t, "time"), rapid.StringN(0, 2, -1).Draw(t, "client"), rapid.StringN(0, 2, -1).Draw(t, "agent")}
			shift := rapid.Int64Range(0, 5).Draw(t, "shift")
			b.Add(&Entry{Milli: r.milli, Shift: shift, Client: []byte(r.client), Agent: []byte(r.agent)})
			if shifted {
				r.milli += shift
			}
			want = append(want, r)
		}
		log := b.log(shifted)
		for _, r := range log.Requests {
			got = append(got, request{r.Milli(), log.ClientName(r.Client()), log.Value(r, Agent)})
			if into := r.Milli() - 1000*r.Second(); into < 0 || into > 999 {
				t.Fatalf("%d ms is in second %d", r.Milli(), r.Second())
			}
		}
		if !slices.IsSortedFunc(got, func(x, y request) int { return cmp.Compare(x.milli, y.milli) }) {
			t.Fatal("the requests are out of order")
		}
		order := func(x, y request) int {
			return cmp.Or(cmp.Compare(x.milli, y.milli), cmp.Compare(x.client, y.client), cmp.Compare(x.agent, y.agent))
		}
		slices.SortFunc(want, order)
		if slices.SortFunc(got, order); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestRareValuesCostNoMemoryAndHideNoLateHerd(t *testing.T) {
	b := NewBuilder()
	const requests = 200_000
	for i := range requests {
		e := Entry{Milli: int64(i), Agent: fmt.Appendf(nil, "agent %d", i), Path: fmt.Appendf(nil, "/page%d", i)}
		if i > requests/2 && i%100 == 0 {
			e.Path = []byte("/poll")
		}
		b.Add(&e)
	}
	if kept := b.labels.values[Agent].len() + b.labels.values[Path].len(); kept > 10_000 {
		t.Errorf("%d values are kept", kept)
	}
	log, polls := b.Log(), 0
	for _, r := range log.Requests {
		if log.Value(r, Path) == "/poll" {
			polls++
		}
	}
	if polls < 990 {
		t.Errorf("%d of 999 polls kept their path", polls)
	}
}

func TestLongNamesStayApart(t *testing.T) {
	b, start := NewBuilder(), strings.Repeat("é", 300)
	for _, end := range []string{"a", "b", "a"} {
		b.Add(&Entry{Client: []byte(start + end)})
	}
	if log := b.Log(); log.Clients() != 2 || !strings.Contains(log.ClientName(1), "é…") {
		t.Errorf("%d clients, the first %q", log.Clients(), log.ClientName(1))
	}
}

func TestWorkloads(t *testing.T) {
	for name, want := range map[string]string{
		"checkout-7d9f8b6c5d-x2x4z": "checkout", "job163-29977920-lsl88": "job163", "node-agent-x2x4z": "node-agent",
		"api-v2-kmf6qtgddb-24567": "api-v2", "db-3": "db", "db03": "db", "db-3.example.com": "db", "web-cache": "web-cache",
		"sensor-a4cf12f0": "sensor", "gateway": "gateway", "10.0.0.1": "", "2001:db8::1": "", "a4:cf:12:f0:00:1b": "", "1234": "",
		"https://api-1.example.com/a": "", "{job=api, pod=api-1}": "",
	} {
		if got := string(workloadOf([]byte(name))); got != want {
			t.Errorf("%s belongs to %q, want %q", name, got, want)
		}
	}
}

func TestRoutes(t *testing.T) {
	for target, want := range map[string]string{
		"/v1/config?key=secret": "/v1/config", "/users/123/feed": "/users/*/feed", "/": "/", "/facade/": "/facade/",
		"/d/123e4567-e89b-12d3-a456-426614174000": "/d/*", "https://user:secret@example.com:443/a?b": "/a", "": "",
	} {
		if got := string(appendRoute(nil, []byte(target))); got != want {
			t.Errorf("%s is %q, want %q", target, got, want)
		}
	}
}

func TestAWorkloadThatTheLogNamesKeepsItsDigits(t *testing.T) {
	b := NewBuilder()
	b.Add(&Entry{Milli: 1, Workload: []byte("job7"), Replica: []byte("other-1")})
	b.Add(&Entry{Milli: 2, Replica: []byte("job7-29977920-lsl88")})
	b.Add(&Entry{Milli: 3, Client: []byte("job7-29977920-lsl88")})
	log := b.Log()
	for _, r := range log.Requests {
		if got := log.Value(r, Workload); got != "job7" {
			t.Errorf("request %d belongs to %q", r.Milli(), got)
		}
	}
}

func TestARequestKeepsItsParts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		milli, client := rapid.Int64Range(Earliest, Latest).Draw(t, "time"), rapid.Uint32Max(maxClients).Draw(t, "client")
		label, target := rapid.Uint32Max(1<<labelBits-1).Draw(t, "label"), rapid.Uint32Max(1<<TargetBits-1).Draw(t, "target")
		if r := newRequest(milli, client, label, target); r.Milli() != milli || r.Client() != client || r.label() != label || r.Target() != target {
			t.Fatalf("got %d, %d, %d, %d", r.Milli(), r.Client(), r.label(), r.Target())
		}
	})
}

func TestTargetsTellIDsAndQueriesApart(t *testing.T) {
	b := NewBuilder()
	for i, path := range []string{"", "/a/1", "/a/2", "/a/1?b", "/a/1"} {
		b.Add(&Entry{Milli: int64(i), Path: []byte(path)})
	}
	var targets []uint32
	for _, r := range b.Log().Requests {
		targets = append(targets, r.Target())
	}
	if targets[0] != 0 || targets[1] != targets[4] || len(slices.Compact(slices.Sorted(slices.Values(targets)))) != 4 {
		t.Errorf("got %v", targets)
	}
}
