package logs_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stagger/stagger/cmd/stagger/internal/logs"
	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

// textSamples are lines in which # stands for a client's number, with how the
// request of client 1 ends.
func textSamples() []sample {
	const (
		noPath = "2024-03-13 10:00:05 10.0.0.1"
		noYear = "-03-13 10:00:05 10.0.0.1"
	)
	return []sample{
		{name: "Gin", text: `[GIN] 2024/03/13 - 10:00:05 | 200 |   25.29ms |      10.0.0.# | GET      "/a?b"`, want: want},
		{name: "Go's log", text: `2024/03/13 10:00:05 10.0.0.# GET /a 435`, want: want},
		{name: "klog", text: `I0313 10:00:05.000000       1 httplog.go:132] "HTTP" verb="LIST" URI="/a" srcIP="10.0.0.#:4045" resp=200`, want: noYear + " /a"},
		{name: "Squid", text: `1710324005.000    166 10.0.0.# TCP_MISS/200 5951 GET http://api/a - HIER_DIRECT/192.0.2.9 text/html`, want: want},
		{name: "Nginx Proxy Manager", text: `[13/Mar/2024:10:00:05 +0000] - 200 200 - GET https app "/a" [Client 10.0.0.#] [Sent-to 192.0.2.4] "curl" "-"`, want: want},
		{name: "nginx with keys", text: `remote=10.0.0.# [13/Mar/2024:10:00:25 +0000] request_time=20.001 request="GET /a HTTP/1.1" 394`, want: want},
		{name: "nginx's errors", text: `2024/03/13 10:00:05 [error] 7: *3 limiting requests, client: 10.0.0.#, server: 0.0.0.0, request: "GET /a HTTP/1.1"`, want: want},
		{name: "Apache's errors", text: `[Wed Mar 13 10:00:05.000000 2024] [core:error] [pid 7] [client 10.0.0.#:5512] AH00128: no such file: /srv/a`, want: noPath},
		{name: "cloudflared", text: `2024-03-13T10:00:05Z DBG GET http://10.9.9.9:80/a HTTP/2.0 headers={"Ip":["10.0.0.#"],"Agent":["x"]} host=x.test`, want: want},
		{name: "an MQTT broker", text: `1710324005: New connection from 10.0.0.#:3092 on port 1883.`, want: noPath},
		{name: "log4j", text: `2024-03-13 10:00:05,000 INFO  [main] a.b.Server - Accepted from db/10.0.0.#:5512, at 2020-01-01 00:00:00`, want: noPath},
		{name: "Tomcat", text: `Mar 13, 2024 10:00:05 AM Chrome/120.0.0.0 came from ::ffff:10.0.0.#.`, want: noPath},
		{name: "Rails", text: `Started GET "/a" for 10.0.0.# at 2024-03-13 11:00:05 +0100`, want: want},
		{name: "Redis", text: `7:M 13 Mar 2024 10:00:05.000 - Accepted 10.0.0.#:5512`, want: noPath},
		{name: "PostgreSQL", text: `2024-03-13 11:00:05.000 CET [7] LOG:  connection received: host=10.0.0.# port=5512`, want: noPath},
		{name: "auditd", text: `type=LOGIN msg=audit(1710324005.000:4063): pid=7 auid=4294967295 addr=10.0.0.#`, want: noPath},
		{name: "a server's address first", text: `2024-03-13T10:00:05+00:00|10.9.9.9|10.0.0.#|GET /a|404`, want: want},
		{name: "LTSV", text: "time:13/Mar/2024:10:00:05 +0000\thost:10.0.0.#\treq:GET /a HTTP/1.0", want: want},
		{name: "grep's output", text: `api.log.1.2024-03-01_13:53:08 2024-03-13 10:00:05.000 7 INFO 10.0.0.# "GET /a HTTP/1.1"`, want: want},
		{name: "no colons", text: `20240313T100005Z served 10.0.0.#`, want: noPath},
		{name: "a table with no header", text: `2024-03-13 10:00:05,10.0.0.#,200`, want: noPath},
		{name: "IPv6", text: `2024-03-13 10:00:05 Server::accept source:2001:db8::#`, want: "2024-03-13 10:00:05 2001:db8::1"},
		{name: "hostapd", text: `Mar 13 10:00:05 ap hostapd: wlan0: STA 24:6f:28:ab:cd:0# associated`, want: "-03-13 10:00:05 24:6f:28:ab:cd:01"},
		{name: "sshd", text: `Mar 13 10:00:05 gate sshd[7]: Accepted publickey for ann from 10.0.0.# port 5512`, want: noYear},
		{name: "keys in a sentence", text: `Mar 13 10:00:05 mx exim[7]: H=a.test [10.0.0.#] F=<a@b.test> rejected`, want: noYear},
		{name: "many hosts and one server", text: `Mar 13 10:00:05 web-# sync[7]: fetched from 10.9.9.9`, want: "-03-13 10:00:05 web-1"},
		{name: "many hosts and one key", text: `Mar 13 10:00:05 web-# sync[7]: read from device=sda`, want: "-03-13 10:00:05 web-1"},
		{name: "HAProxy with no host", text: `<134>Mar 13 10:00:25 haproxy[7]: 10.0.0.#:5512 [13/Mar/2024:10:00:05.000] f f/s 0/0/0/0/0 200 49 - - LR-- 1/1/0/0/0 0/0 "GET /a HTTP/1.1"`, want: want},
		{name: "the journal", text: `{"__REALTIME_TIMESTAMP":"1710324005000000","_MACHINE_ID":"0f3c9a","MESSAGE":"GET /a from 10.0.0.# last seen 2020-01-01 00:00:00"}`, want: want},
		{name: "a message in JSON", text: `{"timestamp":1710324005000,"message":"served GET /a to 10.0.0.#"}`, want: want},
	}
}

func TestAnyTextGivesItsFirstTimeAndItsAddress(t *testing.T) {
	for _, s := range textSamples() {
		input, err := read(s.options, lines(27, func(i int) string { return strings.ReplaceAll(s.text, "#", strconv.Itoa(1+i%9)) }))
		got := events(input)
		if err != nil || len(got) != 27 || input.Log.Clients() != 9 || !slices.ContainsFunc(got, func(e string) bool { return strings.HasSuffix(e, s.want) }) {
			t.Errorf("%s: got %q, %v; want %q", s.name, got[:min(len(got), 2)], err, s.want)
		}
	}
}

func TestTheClientAmongOtherMessages(t *testing.T) {
	const idle = "Mar 13 10:00:05 gate CRON[7]: session closed\n"
	for text, want := range map[string]string{
		idle + idle + "Mar 13 10:00:05 gate sshd[7]: Accepted from 10.0.0.#":                      "address",
		idle + idle + "Mar 13 10:00:05 gate dhclient[7]: bound to 10.0.0.1":                       "host",
		"13 Mar 2024 10:00:05 Accepted 10.0.0.#:55\n13 Mar 2024 10:00:05 Closed addr=10.0.0.#:55": "address",
		`ts=2024-03-13T10:00:05Z caller=main.go:9# level=info msg="compacted"`:                    "",
	} {
		input := mustRead(t, logs.Options{}, lines(27, func(i int) string { return strings.ReplaceAll(text, "#", strconv.Itoa(i%9)) }))
		if got := input.Sources[0].ClientField; got != want {
			t.Errorf("%q: the client is %q, want %q", text, got, want)
		}
	}
}

func TestAStackTraceIsNoRequest(t *testing.T) {
	entry := "2024-03-13 10:00:05,250 ERROR a, b failed for 10.0.0.1\njava.io.IOException: a, b\n" + strings.Repeat("\tat a.B.c(B.java:12)\n", 9)
	input := mustRead(t, logs.Options{}, strings.Repeat(entry, 30))
	if got := events(input); len(got) != 30 || got[0] != "2024-03-13 10:00:05.25 10.0.0.1" || input.Skipped != 300 {
		t.Errorf("got %q and %d skipped", got, input.Skipped)
	}
}

func TestEnvelopesAddTheirFields(t *testing.T) {
	for _, c := range []struct{ text, by, want string }{
		{"Mar 13 10:00:05 lb1 nginx[812]: " + combined, "host", "lb1"},
		{"Mar 13 10:00:05 lb1 CRON[812]: (root) CMD (sync)", "program", "CRON"},
		{"Mar 13 10:00:05 lb1 CRON[812]: (root) CMD (sync)", "message", "(root) CMD (sync)"},
		{"Wed 2024-03-13 10:00:05 IST lb1 sync[812]: done", "host", "lb1"},
		{"2024-03-13T10:00:05.1Z stdout F synced", "message", "synced"},
		{"[pod/api-1/api] " + combined, "pod", "api-1"},
		{"web-1  | " + combined, "host", "web-1"},
		{"2024-03-13 10:00:05 INFO synced zone=b", "zone", "b"},
	} {
		input := mustRead(t, logs.Options{By: c.by}, c.text)
		if got := input.Log.Value(input.Log.Requests[0], traffic.Chosen); got != c.want {
			t.Errorf("%s: %s is %q, want %q", c.text, c.by, got, c.want)
		}
	}
}

func TestALongFileKeepsWhetherItsTimesNameAZone(t *testing.T) {
	for stamp, want := range map[string]bool{"2024-03-13T10:00:05.%dZ": false, "2024-03-13T10:00:05.%d": true} {
		input := mustRead(t, logs.Options{}, lines(30_000, func(i int) string { return fmt.Sprintf(`{"time":"`+stamp+`","client":"a"}`, i) }))
		if got := input.Sources[0].Zoneless; got != want {
			t.Errorf("%s: zoneless is %v", stamp, got)
		}
	}
}
