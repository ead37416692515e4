package mask_test

import (
	"bytes"
	"encoding/base64"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stagger/stagger/proxy/internal/mask"
)

func TestSecretIsMaskedInAnyEscaping(t *testing.T) {
	m := mask.Mask{}.With("abc+def/ghi=")
	for _, spelling := range []string{
		`abc+def/ghi=`, `abc def/ghi=`, `abc%2Bdef%2Fghi%3D`, `abc%2bdef%2fghi%3d`, `%61bc%20def/ghi%3d`,
		`abc%252Bdef%25252fghi%253D`, `abc\u002Bdef\/ghi\u003d`, `abc\\u002bdef\\\/ghi=`, `abc\x2bdef\x2Fghi\=`,
		`abc&#43;def&#x2F;ghi&equals;`, `abc&amp;#043;def&sol;ghi\u0026#61;`, `abc\u00252Bdef/ghi=`,
	} {
		const before, after = `50% \n &amp; &notes; abc+de `, ` %4 \`
		want := before + strings.Repeat("*", len(spelling)) + after
		text := before + spelling + after
		for _, source := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			if got, err := io.ReadAll(m.Reader(source)); string(got) != want || err != nil {
				t.Errorf("the body %s became %s, %v", text, got, err)
			}
		}
		h := http.Header{"Link": {text}}
		if m.Header(h); h.Get("Link") != want {
			t.Errorf("the header %s became %s", text, h.Get("Link"))
		}
	}
}

func TestSecretIsMaskedInBase64(t *testing.T) {
	const secret = "k3y>>>of???the~~~upstream"
	for _, before := range []string{"key=", "&key=", "?&key="} {
		for _, alphabet := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
			cursor := alphabet.EncodeToString([]byte(before + secret + "&page=2"))
			for _, text := range []string{cursor, url.QueryEscape(cursor)} {
				got, _ := io.ReadAll(mask.Mask{}.With(secret).Reader(iotest.OneByteReader(strings.NewReader(text))))
				if !bytes.Contains(got, bytes.Repeat([]byte("*"), len(secret)*4/3-1)) || !bytes.HasPrefix(got, []byte(text[:4])) {
					t.Errorf("%s became %s", text, got)
				}
			}
		}
	}
}

func TestWhatBasicHidesIsMasked(t *testing.T) {
	for pair, want := range map[string]string{
		"weatherman:s3cret-word": "weatherman:***********",
		"key-as-user:":           "***********:",
	} {
		header := "Basic " + base64.StdEncoding.EncodeToString([]byte(pair))
		got, _ := io.ReadAll(mask.Mask{}.WithCredential(header).Reader(strings.NewReader(pair + " " + header)))
		if want += " " + strings.Repeat("*", len(header)); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestEventIsNotHeldBack(t *testing.T) {
	const event = "data: 100% & more\n\n"
	source := io.MultiReader(strings.NewReader(event), iotest.ErrReader(io.ErrNoProgress))
	if got, _ := io.ReadAll(mask.Mask{}.With("secret").Reader(source)); string(got) != event {
		t.Errorf("before the stream stalled, only %q came", got)
	}
}

func FuzzMask(f *testing.F) {
	f.Add("a sesecret, a secre", "secret")
	f.Add("aaab%2Fa", "aab/")
	f.Add(`100%abc\u00e9&eacute;`, "abcé")
	f.Fuzz(func(t *testing.T, text, secret string) {
		if secret == "" || strings.Contains(secret, "*") {
			return
		}
		got, err := io.ReadAll(mask.Mask{}.With(secret).Reader(iotest.OneByteReader(strings.NewReader(text))))
		if err != nil || len(got) != len(text) || bytes.Contains(got, []byte(secret)) {
			t.Errorf("%q without %q is %q, %v", text, secret, got, err)
		}
	})
}
