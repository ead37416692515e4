package proxy

import (
	"bytes"
	"io"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"
)

func FuzzQuery(f *testing.F) {
	f.Add("lat=50.110924&b=2&a=%zz&time=1&&lat=1e3%2C-0")
	rules := queryRules{sorted: true, drop: []string{"time"}, grids: []grid{newGrid("lat", 0.02)}}
	f.Fuzz(func(t *testing.T, query string) {
		once, err := rules.append(nil, query, nil)
		if err != nil {
			return
		}
		values, _ := url.ParseQuery(string(once))
		for number := range strings.SplitSeq(strings.Join(values["lat"], ","), ",") {
			if _, decimals, _ := strings.Cut(number, "."); len(decimals) > 2 || values.Has("time") {
				t.Errorf("%q goes upstream as %q", query, once)
			}
		}
		if twice, err := rules.append(nil, string(once), nil); err != nil || !bytes.Equal(once, twice) {
			t.Errorf("%q becomes %q, and then %q, %v", query, once, twice, err)
		}
	})
}

func FuzzMask(f *testing.F) {
	f.Add("a sesecret, a secre", "secret")
	f.Add("aaab%2Fa", "aab/")
	f.Fuzz(func(t *testing.T, text, secret string) {
		if secret == "" || strings.Contains(secret, "*") {
			return
		}
		source := iotest.OneByteReader(strings.NewReader(text))
		got, err := io.ReadAll(&maskReader{mask: mask{}.with(secret), source: source})
		if err != nil || len(got) != len(text) || bytes.Contains(got, []byte(secret)) {
			t.Errorf("%q without %q is %q, %v", text, secret, got, err)
		}
	})
}
