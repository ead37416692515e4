package trim_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stagger/stagger/proxy/internal/trim"
)

func TestApply(t *testing.T) {
	for _, c := range []struct{ paths, text, want string }{
		{"b,a", `{"a": 1.50, "x": {"a": 2}, "b": [1e400, "ü\u00fc<"]}`, `{"a":1.50,"b":[1e400,"ü\u00fc<"]}`},
		{"D.t,D.P.l", `{"D":[{"t":1,"n":2,"P":[{"l":"S8","x":0}]},{"n":3},{"P":null}]}`, `{"D":[{"t":1,"P":[{"l":"S8"}]},{},{"P":null}]}`},
		{"a", `[[{"a":1,"b":2}],12345678901234567890]`, `[[{"a":1}],12345678901234567890]`},
		{"a.b,a", `{"a":{"b":1,"c":2}}`, `{"a":{"b":1,"c":2}}`},
		{"a,a.b", `{"a":{"b":1,"c":2}}`, `{"a":{"b":1,"c":2}}`},
		{"a", "{\"a\":1,\"b\":2}\n{\"b\":3}\n", "{\"a\":1}\n{}"},
	} {
		if got, ok := trim.FieldsOf(strings.Split(c.paths, ",")).Apply([]byte(c.text)); !ok || string(got) != c.want {
			t.Errorf("%s of %s: got %s, want %s", c.paths, c.text, got, c.want)
		}
	}
}

func FuzzApply(f *testing.F) {
	f.Add([]byte(`{"a":[{"b":1,"c":{"d":null}},"x"],"e":true}`))
	f.Add([]byte(`{"a":[{"b":`))
	f.Add([]byte(strings.Repeat("[", 100_000)))
	fields := trim.FieldsOf([]string{"a.b", "a.c.d", "e"})
	f.Fuzz(func(t *testing.T, text []byte) {
		once, ok := fields.Apply(text)
		if json.Valid(text) && (!ok || !json.Valid(once)) {
			t.Fatalf("%q becomes %q, %t", text, once, ok)
		}
		if twice, _ := fields.Apply(once); json.Valid(text) && !json.Valid(twice) || bytes.Count(twice, []byte(":")) != bytes.Count(once, []byte(":")) {
			t.Errorf("%q becomes %q, and then %q", text, once, twice)
		}
	})
}
