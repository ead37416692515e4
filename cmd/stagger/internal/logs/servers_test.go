package logs_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stagger/stagger/cmd/stagger/internal/logs"
	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

// serverSamples hold a request for /a from 10.0.0.1 with the agent curl, which
// began at 10:00:05 and, where the format says so, took 20 s.
func serverSamples() []sample {
	const (
		full    = want + " curl"
		nginx   = `10.0.0.1 - - [13/Mar/2024:10:00:05 +0000] "GET /a HTTP/1.1" 200 5 "-" "curl"`
		haproxy = `10.0.0.1:5512 [13/Mar/2024:10:00:05.000] in~ api/s1 0/0/1/19999/20000 200 75 - - ---- 1/1/0/0/0 0/0 {x y} "GET /a HTTP/1.1"`
		envoy   = `[2024-03-13T10:00:05.000Z] "GET /a HTTP/2" 200 - 0 5 20000 19999 "10.0.0.1, 10.2.2.2" "curl" "id" "api" "10.1.1.1:80"`
		istio   = `[2024-03-13T10:00:05.000Z] "GET /a HTTP/1.1" 200 - via_upstream - "-" 0 5 20000 19999 "-" "curl" "id" "api" "10.1.1.1:80" inbound|80|| 127.0.0.6:41 10.1.1.1:80 10.0.0.1:5512 - default`
		alb     = `h2 2024-03-13T10:00:25.000000Z app/a/1 10.0.0.1:5512 10.1.1.1:80 0.000 20.000 0.000 200 200 1 5 "GET https://api:443/a HTTP/2.0" "curl" C TLSv1.3 arn "Root=1" "api" "-" 0 2024-03-13T10:00:05.000000Z "forward" "-" "-"`
		caddy   = `"request":{"remote_ip":"10.0.0.1","uri":"/a","headers":{"User-Agent":["curl"]}},"duration":20.5}`
		late    = "2024-03-13T10:00:25.123456789Z"
		byHost  = "2024-03-13 10:00:05 web-1"
	)
	return []sample{
		{name: "ingress-nginx", text: strings.Replace(nginx, ":05", ":25", 1) + ` 80 20.700 [default-api-80] [] 10.1.1.1:80 5 20.700 200 id`, want: full},
		{name: "nginx as JSON", text: `{"msec":"1710324025.500","remote_addr":"10.0.0.1","request_uri":"/a","request_time":"20.500","http_user_agent":"curl"}`, want: full},
		{name: "HAProxy", text: haproxy, want: want},
		{name: "HAProxy in syslog", text: "Mar 13 10:00:25 lb haproxy[1]: " + haproxy, want: want},
		{name: "HAProxy for TCP", text: `2001:db8::1:5512 [13/Mar/2024:10:00:05.000] in db/s1 0/0/20000 212 -- 0/0/0/0/3 0/0`, want: "2024-03-13 10:00:05 2001:db8::1"},
		{name: "Envoy", text: envoy, want: full},
		{name: "Istio", text: istio, want: full},
		{name: "Istio from kubectl", text: "[pod/api-1/istio-proxy] " + late + " " + istio, want: full},
		{name: "ALB", text: alb, want: full},
		{name: "ALB with IPv6", text: strings.Replace(alb, "10.0.0.1", "2001:db8::1", 1), want: "2024-03-13 10:00:05 2001:db8::1 /a curl"},
		{name: "Classic ELB", text: `2024-03-13T10:00:05.000000Z lb 10.0.0.1:5512 10.1.1.1:80 0.0 20.0 0.0 200 200 0 5 "GET http://api:80/a HTTP/1.1" "curl" - -`, want: full},
		{name: "Traefik", text: `{"ClientHost":"10.0.0.1","RequestPath":"/a","StartUTC":"2024-03-13T10:00:05Z","request_User-Agent":"curl","time":"2024-03-13T10:00:25Z"}`, want: full},
		{name: "a start that is the process's", text: `{"start_time":"2024-01-01T00:00:00Z","ts":1710324005,"ip":"10.0.0.1","path":"/a"}`, want: want},
		{name: "Caddy", text: `{"ts":1710324025.5,` + caddy, want: full},
		{name: "Caddy's console", text: "2024/03/13 10:00:25.500\t\x1b[34mINFO\x1b[0m\thttp.log.access\thandled request\t{" + caddy, want: full},
		{name: "IIS", text: "#Fields: date time c-ip cs-uri-stem cs(User-Agent) time-taken\n2024-03-13 10:00:25 10.0.0.1 /a curl 20400", want: full},
		{name: "CloudFront", text: "#Fields: date time x-edge-location c-ip cs-uri-stem time-taken\n2024-03-13\t10:00:25\tFRA2\t10.0.0.1\t/a\t20.400", want: want},
		{name: "logfmt", text: `time=2024-03-13T10:00:05Z msg="a \"b\" c=d" cached remote_addr=10.0.0.1:5512 path=/a user_agent="curl"`, want: full},
		{name: "Docker's file", text: `{"log":` + strconv.Quote(nginx+"\n") + `,"stream":"stdout","time":"` + late + `"}`, want: full},
		{name: "Docker's file with no inner time", text: `{"log":"ip=10.0.0.1 path=/a\n","time":"2024-03-13T10:00:05Z"}`, want: want},
		{name: "docker logs -t", text: "2024-03-13T10:00:05.000000000Z synced", want: "2024-03-13 10:00:05"},
		{name: "docker compose logs -t", text: "web-1  | 2024-03-13T10:00:05.000000000Z synced", want: byHost},
		{name: "containerd", text: late + ` stdout F {"ts":1710324005,"ip":"10.0.0.1","path":"/a"}`, want: want},
		{name: "rsyslog", text: "2024-03-13T11:00:05.000000+01:00 web-1 CRON[1]: (root) CMD (sync)", want: byHost},
		{name: "RFC 5424", text: `<30>1 2024-03-13T10:00:05Z web-1 sync 1 - - done`, want: byHost},
		{name: "RFC 5424 with data", text: `<30>1 ` + late + ` lb nginx 1 - [a b="c"] ` + nginx, want: full},
		{name: "journalctl -o short-iso", text: "-- Boot 1f --\n2024-03-13T10:00:05+0000 web-1 systemd[1]: Starting sync", want: byHost},
		{name: "journalctl -o short-full", text: "Wed 2024-03-13 11:00:05 CET web-1 sync.service[1]: done", want: byHost},
		{name: "journalctl -o short-unix", text: "1710324005.000000 web-1 sync[1]: done", want: byHost},
		{name: "journalctl -o json", text: `{"__REALTIME_TIMESTAMP":"1710324005000000","_HOSTNAME":"web-1","MESSAGE":"done"}`, want: byHost},
		{name: "nginx in the journal", text: `{"__REALTIME_TIMESTAMP":"1710324025000000","_HOSTNAME":"lb","MESSAGE":` + strconv.Quote(nginx) + `}`, want: full},
	}
}

func TestServersAreTimedByTheRequestsStart(t *testing.T) {
	for _, s := range serverSamples() {
		for _, copies := range []int{1, 200} {
			input, err := read(s.options, strings.Repeat(s.text+"\n", copies))
			if got := events(input, traffic.Agent); err != nil || len(got) != copies || got[0] != s.want {
				t.Errorf("%d of %s: got %q, %v; want %q", copies, s.name, got[:min(len(got), 1)], err, s.want)
			}
		}
	}
}

func TestOtherMessagesInAnEnvelopeAreNoRequests(t *testing.T) {
	notice := "Mar 13 10:00:05 lb nginx[1]: reloading\n"
	input := mustRead(t, logs.Options{}, notice+notice+notice+strings.Repeat("Mar 13 10:00:05 lb nginx[1]: "+combined, 2))
	if got := events(input); !slices.Equal(got, []string{want, want}) || input.Skipped != 3 {
		t.Errorf("got %q and %d skipped", got, input.Skipped)
	}
}

func TestGroups(t *testing.T) {
	for _, s := range []sample{
		{text: combined, options: logs.Options{By: "status"}, want: want + "  200"},
		{text: `{"ts":1710324005,"ip":"10.0.0.1","path":"/a","pod":"api-7d9f8b6c5d-x2x4z","a":{"zone":"b"}}`, options: logs.Options{By: "zone"}, want: want + " api b"},
		{text: "ts,client,workload\n1710324005,web-1,shop\n", want: "2024-03-13 10:00:05 web-1  shop"},
		{text: "ts,client\n1710324005,web-1\n", want: "2024-03-13 10:00:05 web-1  web"},
	} {
		if got := events(mustRead(t, s.options, s.text), traffic.Workload, traffic.Chosen); !slices.Equal(got, []string{s.want}) {
			t.Errorf("%s: got %q, want %q", s.text, got, s.want)
		}
	}
}
