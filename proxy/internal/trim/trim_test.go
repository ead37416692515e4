package trim_test

import (
	"bytes"
	"encoding/json"
	"errors"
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
		if got, err := trim.FieldsOf(strings.Split(c.paths, ",")).Apply([]byte(c.text)); err != nil || string(got) != c.want {
			t.Errorf("%s of %s: got %s, want %s", c.paths, c.text, got, c.want)
		}
	}
}

func TestTextWithoutAnyFieldIsAnError(t *testing.T) {
	for text, want := range map[string]error{
		`{"errorCode":"X"}`: trim.ErrNoField, `{"D":null}`: trim.ErrNoField, `{"D":[{"T":1}]}`: trim.ErrNoField, ``: trim.ErrNoField,
		`{"D":[]}`: nil, `[]`: nil, `{"D":[{},{"t":null}]}`: nil, `<html>`: trim.ErrNotJSON,
	} {
		if _, err := trim.FieldsOf([]string{"D.t"}).Apply([]byte(text)); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", text, err, want)
		}
	}
}

func FuzzApply(f *testing.F) {
	f.Add([]byte(`{"a":[{"b":1,"c":{"d":null}},"x"],"e":true}`))
	f.Add([]byte(`{"a":[{"b":`))
	f.Add([]byte(strings.Repeat("[", 100_000)))
	fields := trim.FieldsOf([]string{"a.b", "a.c.d", "e"})
	f.Fuzz(func(t *testing.T, text []byte) {
		once, err := fields.Apply(text)
		if errors.Is(err, trim.ErrNoField) {
			return
		}
		if json.Valid(text) && (err != nil || !json.Valid(once)) {
			t.Fatalf("%q becomes %q, %v", text, once, err)
		}
		if twice, _ := fields.Apply(once); json.Valid(text) && !json.Valid(twice) || bytes.Count(twice, []byte(":")) != bytes.Count(once, []byte(":")) {
			t.Errorf("%q becomes %q, and then %q", text, once, twice)
		}
	})
}
