package logs_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/stagger/stagger/cmd/stagger/internal/logs"
	"github.com/stagger/stagger/cmd/stagger/internal/setting"
)

func read(options logs.Options, files ...string) (*logs.Log, error) {
	reader := logs.NewReader(options)
	for i, text := range files {
		if err := reader.Read(fmt.Sprint("file", i), strings.NewReader(text)); err != nil {
			return nil, err
		}
	}
	return reader.Log()
}

func events(log *logs.Log) (all []string) {
	for _, e := range log.Events {
		at := time.UnixMicro(e.Micro).UTC().Format("2006-01-02 15:04:05.999999")
		all = append(all, strings.TrimSpace(fmt.Sprintln(at, log.Clients.Name(int(e.Client)), log.Path(e.Path))))
	}
	return all
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

const (
	combined = `10.0.0.1 - ann [13/Mar/2024:11:00:05 +0100] "GET /a?key=S HTTP/1.1" 200 5 "-" "sensor \"7\"" "10.9.9.9, 10.0.0.1"` + "\n"
	want     = "2024-03-13 10:00:05 10.0.0.1 /a"
)

type sample struct {
	name, text, want string
	options          logs.Options
}

func samples() []sample {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("time\tip\tpath\r\n2024-03-13 10:00:05\t10.0.0.1\t/a\r\n")
	return []sample{
		{name: "combined", text: combined, want: want},
		{name: "gzip", text: gzipped(combined), want: want},
		{name: "common", text: `10.0.0.1 - - [13/Mar/2024:10:00:05 +0000] "GET /a HTTP/1.0" 200 5`, want: want},
		{name: "virtual host", text: "example.com:443 " + combined, want: want},
		{name: "syslog", text: "Mar 13 10:00:05 lb1 nginx[812]: " + combined, want: want},
		{name: "docker compose", text: "web-1  | " + combined, want: want},
		{name: "container runtime", text: "2024-03-13T10:00:05.1Z stdout F " + combined, want: want},
		{name: "kubectl --prefix", text: "[pod/api-7d9/api] " + combined, want: want},
		{name: "forwarded first", text: strings.Replace(combined, " - ann", ", 10.1.1.1, 10.2.2.2 - Ann Lee", 1), want: want},
		{name: "ident", text: "example.com " + strings.Replace(combined, " - ", " ident ", 1), want: want},
		{name: "line breaks in cells", text: "time,a,ip,b,path\r\n2024-03-13 10:00:05,\"x\n\n\"\"y\"\"\",10.0.0.1,\"\n\",/a\r\n", want: want},
		{name: "line break in the last cell", text: "time,ip,path,note\n2024-03-13 10:00:05,10.0.0.1,/a,\"x\ny\"", want: want},
		{name: "envoy", text: `{"start_time":"2024-03-13T10:00:05Z","upstream_host":"b:80","downstream_remote_address":"10.0.0.1:5512","path":"/a"}`, want: want},
		{name: "german date and time", text: "Datum;Uhrzeit;IP;URL\n13.03.2024;10:00:05;10.0.0.1;/a\n", want: want},
		{name: "user", text: combined, options: logs.Options{Client: "user"}, want: "2024-03-13 10:00:05 ann /a"},
		{name: "agent", text: combined, options: logs.Options{Client: "agent"}, want: `2024-03-13 10:00:05 sensor \"7\" /a`},
		{name: "forwarded", text: combined, options: logs.Options{Client: "forwarded"}, want: "2024-03-13 10:00:05 10.9.9.9 /a"},
		{name: "no client", text: combined, options: logs.Options{Client: logs.NoClient}, want: "2024-03-13 10:00:05  /a"},
		{name: "json", text: `{"remote_addr":"10.0.0.1:5512","time":0.25,"@timestamp":"2024-03-13T10:00:05Z","uri":"\/a"}`, want: want},
		{name: "nested json", text: `{"ts":1710324005,"request":{"remote_ip":"10.5.5.5","client_ip":"10.0.0.1","uri":"/a"}}`, want: want},
		{
			name: "named json", text: `{"ts":1,"a":{"seen":1710324005000,"h":{"X.Id":["[::1]:80"]}}}`,
			options: logs.Options{Time: "a.seen", Client: "x.id"}, want: "2024-03-13 10:00:05 ::1",
		},
		{name: "csv", text: "Path,Client IP,Timestamp\n/a,10.0.0.1,2024-03-13T10:00:05Z\n", want: want},
		{name: "quoted csv", text: "note,time,ip,url\n\"a, \"\"b\"\"\", \"Mar 13, 2024 10:00:05 AM\",10.0.0.1,/a", want: want},
		{name: "spreadsheet", text: "\ufeffRequests by time;;;\r\n;;;\r\nDate;Time;IP;Path\r\n13.03.2024;10:00:05;10.0.0.1;/a\r\n;;;\r\n", want: want},
		{name: "carriage returns", text: "time,ip,path\r2024-03-13 10:00:05,10.0.0.1,/a\r", want: want},
		{name: "unusual names", text: "Größe,Zeitpunkt\n1710000000,2024-03-13 10:00:05\n", want: "2024-03-13 10:00:05"},
		{name: "relative seconds", text: "t,device\n12.5,aa:bb:cc:dd:ee:01\n", want: "1970-01-01 00:00:12.5 aa:bb:cc:dd:ee:01"},
		{name: "utf-16", text: utf16, want: want},
		{name: "iis", text: "#Version: 1.0\n#Fields: date time s-ip cs-uri-stem c-ip\n2024-03-13 10:00:05 10.1.1.1 /a 10.0.0.1\n", want: want},
		{name: "cloudfront", text: "#Fields: date time c-ip cs(Host) cs-uri-stem\n2024-03-13\t10:00:05\t10.0.0.1\tx y\t/a\n", want: want},
		{name: "bare", text: "2024-03-13 10:00:05,250\n", want: "2024-03-13 10:00:05.25"},
		{
			name: "pattern", text: "I 2024/03/13 10:00:05 served /a to 10.0.0.1", want: want,
			options: logs.Options{Pattern: regexp.MustCompile(`^(I|W) (?P<time>\S+ \S+) served (?P<path>\S+) to (?P<client>\S+)`)},
		},
		{name: "date order", text: "03/04/2024 10:00\n", options: logs.Options{DateOrder: logs.MonthFirst}, want: "2024-03-04 10:00:00"},
	}
}

func TestFormats(t *testing.T) {
	for _, s := range samples() {
		log, err := read(s.options, s.text)
		if err != nil {
			t.Errorf("%s: %v", s.name, err)
		} else if got := events(log); !slices.Equal(got, []string{s.want}) || log.Skipped != 0 {
			t.Errorf("%s: got %q and %d skipped, want %q", s.name, got, log.Skipped, s.want)
		}
	}
}

func TestFieldsMayChangeWithinAW3CLog(t *testing.T) {
	log, err := read(logs.Options{}, "#Fields: date time c-ip\n2024-03-13 10:00:05 a\n#Fields: c-ip date time\nb 2024-03-13 10:00:06\n")
	if err != nil || !slices.Equal(events(log), []string{"2024-03-13 10:00:05 a", "2024-03-13 10:00:06 b"}) {
		t.Errorf("got %v, %v", log, err)
	}
}

func TestARowOfUnitsIsNotTheHeader(t *testing.T) {
	log, err := read(logs.Options{}, "time,client\n(UTC),(name)\n2024-03-13 10:00:05,a\n")
	if err != nil || !slices.Equal(events(log), []string{"2024-03-13 10:00:05 a"}) {
		t.Errorf("got %v, %v", log, err)
	}
}

func TestAStrayQuoteSpoilsOnlyItsRow(t *testing.T) {
	log, err := read(logs.Options{}, `time,note,ip
1710324001,"two
lines",a
1710324002,"open,b
1710324003,5" disk,c
1710324004,7",d
1710324005,"closed",e
`)
	if err != nil || len(log.Events) != 4 || log.Clients.Len() != 1+4 || log.Skipped != 1 || log.FirstSkipped.Number != 4 {
		t.Errorf("got %+v, %v", log, err)
	}
}

func TestZoneNamesKeepTheRepeatedHourApart(t *testing.T) {
	log, err := read(logs.Options{}, "2024-10-27 02:30:00 CEST\n2024-10-27 02:30:01 CEST\n2024-10-27 02:30:00 CET\nSat Oct 26 19:00:00 PDT 2024\n")
	if want := []string{"2024-10-27 00:30:00", "2024-10-27 00:30:01", "2024-10-27 01:30:00", "2024-10-27 02:00:00"}; err != nil || !slices.Equal(events(log), want) {
		t.Errorf("got %v, %v", log, err)
	}
}

func TestALaterFileSettlesDayAndMonth(t *testing.T) {
	log, err := read(logs.Options{}, "03/12/2024 10:00:05\n", "", "3/13/2024 1:00:05 PM\n")
	if err != nil || !slices.Equal(events(log), []string{"2024-03-12 10:00:05", "2024-03-13 13:00:05"}) {
		t.Errorf("got %v, %v", log, err)
	}
}

func TestRefusals(t *testing.T) {
	for _, s := range []sample{
		{text: "\n\n", want: "no requests"},
		{text: "time,ip\n", want: "no requests"},
		{text: `[{"ts":1710324005},{"ts":1710324006}]`, want: "jq -c"},
		{text: "[\n {\n  \"ip\": \"a\",\n  \"ts\": 1710324005\n },\n {\n  \"ip\": \"b\",\n  \"ts\": 1710324006\n }\n]", want: "jq -c"},
		{text: "PK\x03\x04,\x00\na,b\n", want: "neither text nor gzip"},
		{text: "time,ip\n1.71034E+12,a\n", want: `the time "1.71034E+12" is a long number that a spreadsheet has rounded`},
		{text: "hello\nworld\n", want: "<pattern>"},
		{text: combined + "a\nb\n", want: `2 of 3 lines cannot be read as Common or Combined Log Format; the first is line 2: "a"`},
		{text: "size,ip\n5,10.0.0.1\n", want: `name one with <time>: "size", "ip"`},
		{text: `{"ts":1710324005}`, options: logs.Options{Client: "who"}, want: `<client> "who" names no field; there are "ts"`},
		{text: "ts,ip\n1710324005,a\n", options: logs.Options{Time: "at"}, want: `<time> "at" names no field`},
		{text: "time\n01/02/2024 10:00:00\n", want: "pass <date order>"},
		{text: "13/02/2024 10:00\n02/13/2024 10:00\n", want: "has the day first but"},
		{text: "13/02/2024 10:00\n", options: logs.Options{DateOrder: logs.MonthFirst}, want: "try dmy"},
		{text: "time,ip\n45364.41672,a\n45364.41673,b\n", want: "spreadsheet"},
		{text: gzipped(strings.Repeat(combined, 500))[:200], want: "cut short"},
	} {
		if _, err := read(s.options, s.text); err == nil || !strings.Contains(setting.Message(err, func(name setting.Name) string { return "<" + string(name) + ">" }), s.want) {
			t.Errorf("%.60q: error %v, want one with %q", s.text, err, s.want)
		}
	}
}

func TestAHugeLineIsSkippedInConstantMemory(t *testing.T) {
	text := strings.Repeat("x", 40<<20) + "\n" + combined + combined
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	log, err := read(logs.Options{}, text)
	runtime.ReadMemStats(&after)
	if err != nil || len(log.Events) != 2 || log.Skipped != 1 || log.FirstSkipped.Number != 1 || len(log.FirstSkipped.Text) > 200 {
		t.Fatalf("got %+v, %v", log, err)
	}
	if used := after.TotalAlloc - before.TotalAlloc; used > 8<<20 {
		t.Errorf("allocated %d bytes", used)
	}
}

func TestManyClientsKeepTheirNames(t *testing.T) {
	log := logs.New()
	for i := range 30_000 {
		log.Add(0, fmt.Append(nil, "client-", i%10_000), nil)
	}
	for i, e := range log.Events {
		if got := log.Clients.Name(int(e.Client)); got != fmt.Sprint("client-", i%10_000) || int(e.Client) != i%10_000+1 {
			t.Fatalf("event %d is from client %d, %q", i, e.Client, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, s := range samples() {
		f.Add(s.text, s.options.Client)
	}
	f.Fuzz(func(t *testing.T, text, client string) {
		log, err := read(logs.Options{Client: client}, text)
		if err == nil && len(events(log)) < log.Skipped {
			t.Errorf("accepted %d events beside %d unreadable lines", len(log.Events), log.Skipped)
		}
	})
}
