package logs_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mholt/archives"
	"golang.org/x/text/encoding/unicode"

	"github.com/stagger/stagger/cmd/stagger/internal/logs"
	"github.com/stagger/stagger/cmd/stagger/internal/setting"
	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

func read(options logs.Options, files ...string) (*logs.Input, error) {
	reader := logs.NewReader(options)
	for i, text := range files {
		if err := reader.Read(fmt.Sprint("file", i), strings.NewReader(text)); err != nil {
			return nil, err
		}
	}
	return reader.Input()
}

func mustRead(t *testing.T, options logs.Options, files ...string) *logs.Input {
	t.Helper()
	input, err := read(options, files...)
	if err != nil {
		t.Fatal(err)
	}
	return input
}

// events returns the time, client and path of each request, and any other
// fields that are asked for.
func events(input *logs.Input, more ...traffic.Field) (all []string) {
	if input == nil || input.Log == nil {
		return nil
	}
	for _, r := range input.Log.Requests {
		words := []string{time.UnixMilli(r.Milli()).UTC().Format("2006-01-02 15:04:05.999"), input.Log.ClientName(r.Client()), input.Log.Value(r, traffic.Path)}
		for _, field := range more {
			words = append(words, input.Log.Value(r, field))
		}
		all = append(all, strings.TrimSpace(strings.Join(words, " ")))
	}
	return all
}

// lines joins n lines that differ by their number.
func lines(n int, line func(i int) string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(line(i) + "\n")
	}
	return text.String()
}

func compressed(format archives.Compressor, text string) string {
	var out bytes.Buffer
	w, _ := format.OpenWriter(&out)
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
		{name: "gzip", text: compressed(archives.Gz{}, combined), want: want},
		{name: "zstd", text: compressed(archives.Zstd{}, combined), want: want},
		{name: "bzip2", text: compressed(archives.Bz2{}, combined), want: want},
		{name: "xz", text: compressed(archives.Xz{}, combined), want: want},
		{name: "forwarded, then the proxy", text: strings.Replace(combined, " - ann", " 10.1.1.1 - ann", 1), want: want},
		{name: "json array", text: `[{"ts":1710324005,"ip":"10.0.0.1","path":"/a"}]`, want: want},
		{name: "json array, one a line", text: "[\n" + `{"ts":1710324005,"ip":"10.0.0.1","path":"/a"}` + "\n]\n", want: want},
		{name: "indented json", text: "{\n \"ts\": 1710324005,\n \"ip\": \"10.0.0.1\",\n \"path\": \"/a\"\n}\n", want: want},
		{name: "json list under a key", text: `{"Records":[{"eventTime":"2024-03-13T10:00:05Z","sourceIPAddress":"10.0.0.1","path":"/a"}],"next":{"a":[1]}}`, want: want},
		{name: "year first", text: "Date,Time\n081109,203015\n", options: logs.Options{DateOrder: logs.YearFirst}, want: "2008-11-09 20:30:15"},
		{name: "year first or nothing", text: "99/12/31 10:00:05\n", want: "1999-12-31 10:00:05"},
		{name: "year last", text: "17/06/09 20:10:40\n", options: logs.Options{DateOrder: logs.DayFirst}, want: "2009-06-17 20:10:40"},
		{name: "text that starts like zlib", text: "HKG-1 " + combined, want: want},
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
		{name: "date order", text: "03/04/2024 10:00:00\n", options: logs.Options{DateOrder: logs.MonthFirst}, want: "2024-03-04 10:00:00"},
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
	if err != nil || len(events(log)) != 4 || log.Log.Clients() != 4 || log.Skipped != 1 || log.FirstSkipped.Number != 4 {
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
		{text: `[{"ts":1710324005},{"ts":17103`, want: "cut short"},
		{text: `[{"ts":1710324005},{"ts" 1}]`, want: "object 2 of the JSON: invalid character"},
		{text: `[{"ts":"` + strings.Repeat("x", 3<<20) + `"}]`, want: "object 1 of the JSON is over 1 MiB"},
		{text: "PK\x03\x04" + strings.Repeat("\x00", 100), want: "archive"},
		{text: "Date,Time,Node\n17/06/09,20:10:40,n1\n", want: "the year may come first or last"},
		{text: "Date,Time,Node\n081109,203015,n1\n", want: "the year may come first or last"},
		{text: "Date,Time,Node\nMonday,203015,n1\n", want: `"Monday 203015" is no date and time`},
		{text: combined, options: logs.Options{By: "zone"}, want: `<by> "zone" names no field`},
		{text: "a\nb\n", options: logs.Options{Pattern: regexp.MustCompile(`(?P<time>\d+)`)}, want: "2 of 2 lines"},
		{text: "\x7fELF,\x00\na,b\n", want: "neither text nor"},
		{text: "time,ip\n1.71034E+12,a\n", want: `the time "1.71034E+12" is a long number that a spreadsheet has rounded`},
		{text: "HTTP/1.1 200 OK\n{\n \"Datapoints\": [{\n  \"Timestamp\": \"2024-03-13T10:00:05Z\",\n  \"Sum\": 1\n", want: "JSON with other text above it"},
		{text: `[["2024-03-13T10:00:05Z",3],["2024-03-13T10:01:05Z",4]]`, want: "of a shape that stagger does not know"},
		{text: `{"name":"a","points":[["2024-03-13T10:00:05Z",3]]}`, want: "of a shape that stagger does not know"},
		{text: "hello\nworld\n", want: "<pattern>"},
		{text: combined + "a\nb\n", want: `2 of 3 lines cannot be read as Common or Combined Log Format; the first is line 2: "a"`},
		{text: "size,ip\n5,10.0.0.1\n", want: `name one with <time>: "size", "ip"`},
		{text: `{"ts":1710324005}`, options: logs.Options{Client: "who"}, want: `<client> "who" names no field; there are "ts"`},
		{text: "ts,ip\n1710324005,a\n", options: logs.Options{Time: "at"}, want: `<time> "at" names no field`},
		{text: "time\n01/02/2024 10:00:00\n", want: "pass <date order>"},
		{text: "13/02/2024 10:00\n02/13/2024 10:00\n", want: "has the day first but"},
		{text: "13/02/2024 10:00\n", options: logs.Options{DateOrder: logs.MonthFirst}, want: "try dmy"},
		{text: "time,ip\n45364.41672,a\n45364.41673,b\n", want: "spreadsheet"},
		{text: compressed(archives.Gz{}, strings.Repeat(combined, 500))[:200], want: "cut short"},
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
	if err != nil || len(events(log)) != 2 || log.Skipped != 1 || log.FirstSkipped.Number != 1 || len(log.FirstSkipped.Text) > 200 {
		t.Fatalf("got %+v, %v", log, err)
	}
	if used := after.TotalAlloc - before.TotalAlloc; used > 8<<20 {
		t.Errorf("allocated %d bytes", used)
	}
}

// The lines run over many blocks, and some rows over the ends of blocks.
func TestLongFilesLoseNothing(t *testing.T) {
	const rows = 30_000
	input := mustRead(t, logs.Options{}, "time,note,client\n"+lines(rows, func(i int) string {
		if i == rows-5 {
			return "soon,,"
		}
		return fmt.Sprintf("%d,\"a\n%s\",client-%d", 1710324000+i, strings.Repeat("b", i%40), i%10_000)
	}))
	if len(input.Log.Requests) != rows-1 || input.Skipped != 1 || input.FirstSkipped.Number != 2*(rows-5)+2 {
		t.Fatalf("%d requests, and %d skipped from %+v", len(input.Log.Requests), input.Skipped, input.FirstSkipped)
	}
	for _, r := range input.Log.Requests {
		if got := input.Log.ClientName(r.Client()); got != fmt.Sprint("client-", (r.Second()-1710324000)%10_000) {
			t.Fatalf("the request at %d is from %q", r.Second(), got)
		}
	}
}

func TestABombIsRefusedEarly(t *testing.T) {
	bomb := strings.NewReader(strings.Repeat(compressed(archives.Gz{}, strings.Repeat(" ", 16<<20)), 1000))
	err := logs.NewReader(logs.Options{}).Read("bomb", bomb)
	if err == nil || !strings.Contains(err.Error(), "250 times its size") || bomb.Len() < int(bomb.Size())*9/10 {
		t.Errorf("error %v, with %d bytes unread", err, bomb.Len())
	}
}

func TestTooManyLinesAreRefused(t *testing.T) {
	reader := logs.NewReader(logs.Options{})
	reader.LimitLines(1e6)
	text := strings.Repeat("1710324005\n", 600_000)
	if err := reader.Read("a", strings.NewReader(text)); err != nil {
		t.Fatal(err)
	}
	if err := reader.Read("b", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), "over 1 million lines") {
		t.Errorf("error %v", err)
	}
}

func TestAPatternPicksItsLinesOutOfOthers(t *testing.T) {
	input := mustRead(t, logs.Options{Pattern: regexp.MustCompile(`^(?P<time>\d+): connected as (?P<client>\S+)`)},
		strings.Repeat("1710324005: ping\n", 60_000)+"1710324005: connected as a\n")
	if got := events(input); !slices.Equal(got, []string{"2024-03-13 10:00:05 a"}) {
		t.Errorf("got %q", got)
	}
}

func TestSyslogRunsOverNewYear(t *testing.T) {
	december, january := "Dec 31 23:30:00 a CRON[1]: sync\n", "Jan  1 00:25:00 b CRON[1]: sync\n"
	for _, files := range [][]string{{december + january}, {january, december}} {
		requests := mustRead(t, logs.Options{}, files...).Log.Requests
		if span := requests[1].Second() - requests[0].Second(); span != 55*60 {
			t.Errorf("%q span %d s", files, span)
		}
	}
}

func TestTheClientIsTheFieldThatTellsCallersApart(t *testing.T) {
	for want, line := range map[string]string{
		"pod":              `{"ts":1710324005,"client_ip":"10.0.0.#","pod":"web-#"}`,
		"client_ip":        `{"ts":1710324005,"client_ip":"10.0.0.#","kubernetes":{"pod":"web-#"}}`,
		"ip":               `{"ts":1710324005,"ip":"10.0.0.#","pod":"server"}`,
		"sourceIPs":        `{"timestamp":1710324005,"objectRef":{"name":"app"},"sourceIPs":["10.0.0.#"]}`,
		"forwarded":        `10.0.0.1 - - [13/Mar/2024:10:00:05 +0000] "GET / HTTP/1.1" 200 5 "-" "a" "10.9.9.#"`,
		"address":          `10.0.0.1 - - [13/Mar/2024:10:00:05 +0000] "GET / HTTP/1.1" 200 5 "-" "a" 7 "router#@file"`,
		"SystemCodeNumber": `ts=1710324005 level=info Capacity=# SystemCodeNumber=BHM0#`,
		"device":           `client= ts=1710324005 device_id=- device=d#`,
		"":                 `ts=1710324005 level=info version=v1.#`,
	} {
		input := mustRead(t, logs.Options{}, lines(30, func(i int) string { return strings.ReplaceAll(line, "#", fmt.Sprint(i%10)) }))
		if got := input.Sources[0].ClientField; got != want {
			t.Errorf("%s: the client is %q, want %q", line, got, want)
		}
	}
}

func TestAnAuditedRequestCountsOnce(t *testing.T) {
	stage := func(name string) string {
		return `{"auditID":"a","stage":"` + name + `","requestReceivedTimestamp":"2024-03-13T10:00:05Z"}` + "\n"
	}
	for _, text := range []string{stage("ResponseComplete"), stage("ResponseStarted") + stage("ResponseComplete"), stage("RequestReceived") + stage("ResponseComplete")} {
		if got := events(mustRead(t, logs.Options{}, text)); len(got) != 1 {
			t.Errorf("%s gave %q", text, got)
		}
	}
}

// Each file mixes sound lines with damaged ones, which a fuzzer is slow to do.
func TestDamagedLinesAreSkippedOrRefused(t *testing.T) {
	const marks = "\"[] :,{}\\=-<>|\t./0"
	random := rand.New(rand.NewPCG(1, 1))
	damage := func(text string) string {
		i := random.IntN(len(text))
		return []string{text[:i], text[i:], text[:i] + string(marks[random.IntN(len(marks))]) + text[i+1:], text[:i] + text[i+random.IntN(len(text)-i):]}[random.IntN(4)]
	}
	for _, s := range slices.Concat(serverSamples(), seriesSamples()) {
		text := strings.Repeat(s.text+"\n", 60) + lines(40, func(int) string { return damage(s.text) })
		input, err := read(s.options, text)
		if isLog := !strings.Contains(s.want, "["); isLog && len(events(input)) < 60 {
			t.Errorf("%s: %d of 60 sound lines were read: %v", s.name, len(events(input)), err)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, s := range slices.Concat(samples(), serverSamples(), textSamples(), seriesSamples()) {
		f.Add(s.text, s.options.Client, s.options.Value)
	}
	f.Fuzz(func(t *testing.T, text, client, value string) {
		input, err := read(logs.Options{Client: client, Value: value}, text)
		if err == nil && (input.Series == nil) == (len(events(input)) == 0) {
			t.Errorf("accepted as neither a log nor series, or as both: %+v", input)
		}
	})
}
