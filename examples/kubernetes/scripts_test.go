package kubernetes

import (
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/admit"
	"github.com/stagger/stagger/internal/testenv"
)

// Each program fetches its first argument, and prints the body and then each
// further argument's wait for its slot.
var programs = map[string][]string{
	"python3": {"-B", "-c", `import spread, sys
print(spread.get(sys.argv[1]).decode(), *(spread.until_slot(pod, "reload", 300, 1777852800.25) for pod in sys.argv[2:]))`},
	"node": {"--input-type=module", "-e", `import { get, untilSlot } from "./spread.mjs";
const [url, ...pods] = process.argv.slice(1);
console.log(await (await get(url)).text(), pods.map((pod) => untilSlot(pod, "reload", 300, 1777852800.25)).join(" "));`},
}

func TestPythonAndNodeAgreeWithGo(t *testing.T) {
	now := time.UnixMilli(1777852800250)
	pods := []string{"web-0", "web-17", "web-007", "web-17.eu1", "s3-sync-12", "web-7d9f8c6b5-x2kqp", "web-7d9f8c6b5-zzbcq", "db", "db.eu1"}
	for name, args := range programs {
		t.Run(name, func(t *testing.T) {
			const booked = 50 * time.Millisecond
			var refusedAt atomic.Pointer[time.Time]
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				if refusedAt.CompareAndSwap(nil, new(time.Now())) {
					admit.SetHeaders(w.Header(), booked)
					w.Header().Set("Retry-After", "60") // tells the two waits apart, however busy the machine
					w.WriteHeader(http.StatusServiceUnavailable)
				} else if waited := time.Since(*refusedAt.Load()); booked*9/10 <= waited && waited < time.Minute {
					_, _ = io.WriteString(w, "punctual")
				}
			}))
			defer server.Close()

			cmd := exec.Command(testenv.Program(t, name), append(append(args, server.URL), pods...)...)
			cmd.Env = append(cmd.Environ(), "no_proxy=127.0.0.1")
			out, err := cmd.CombinedOutput()
			fields := strings.Fields(string(out))
			if err != nil || len(fields) != 1+len(pods) || fields[0] != "punctual" {
				t.Fatalf("%v\n%s", err, out)
			}
			for i, pod := range pods {
				want := stagger.Schedule{Period: 5 * time.Minute, Phase: stagger.PhaseOf(pod, "reload")}.Next(now).Sub(now)
				if got, _ := strconv.ParseFloat(fields[1+i], 64); math.Abs(got-want.Seconds()) > 1e-5 {
					t.Errorf("%s waits %s s, and %v in Go", pod, fields[1+i], want)
				}
			}
		})
	}
}
