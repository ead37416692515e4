package logs

import (
	"bytes"
	"testing"
)

func TestWhatIsNoAddress(t *testing.T) {
	for _, text := range []string{
		"at 10:00:05.250 in 1.5 s", "version 1.2.3 of 1.2.3.4.5", "Chrome/120.0.0.0", "std::vector Face::add", "a.b.c.d", "::", "1:2:3:4:5",
	} {
		if got := nthAddress([]byte(text), 0); got != nil {
			t.Errorf("%q has the address %q", text, got)
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add([]byte(`<30>1 2024-03-13T10:00:05Z h p - - - "GET http://10.0.0.1:80/a" [2001:db8::1]:5512 24:6f:28:ab:cd:01`))
	f.Add([]byte(`[1710324005.250] 081109 203015 source:::1 GET /`))
	f.Fuzz(func(t *testing.T, text []byte) {
		start, end, at := new(clock).find(text)
		if alone, ok := new(clock).parse(text[start:end]); ok != (end > 0) || ok && alone != at {
			t.Errorf("%q is %v in its line, but alone %v, %v", text[start:end], at, alone, ok)
		}
		if address := nthAddress(text, 1); len(bytes.Trim(address, "0123456789abcdefABCDEF.:")) > 0 {
			t.Errorf("found the address %q", address)
		}
		if method, path := findRequest(text); (method == nil) == bytes.Contains(path, []byte("/")) {
			t.Errorf("found the request %q %q", method, path)
		}
		cutOrigin(text[:start], text[end:], make([][]byte, restField+1))
		findNumber(text)
	})
}
