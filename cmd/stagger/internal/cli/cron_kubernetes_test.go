//go:build unix

package cli_test

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/testenv"
)

// A cluster is etcd, an API server and the CronJob controller, on loopback. It has
// no node, so Jobs are created and never run.
type cluster struct {
	t      *testing.T
	dir    string
	url    string
	token  string
	client *http.Client
}

func (c *cluster) write(name, text string) string {
	path := filepath.Join(c.dir, name)
	must(0, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (c *cluster) start(program string, args ...string) {
	var log bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = c.dir, &log
	must(0, cmd.Start())
	c.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if c.t.Failed() {
			c.t.Logf("%s: …%s", program, log.Bytes()[max(log.Len()-1500, 0):])
		}
	})
}

func (c *cluster) await(what string, ok func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !ok(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatal("gave up waiting for " + what)
		}
	}
}

func unusedPort() string {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	defer l.Close()
	return fmt.Sprint(l.Addr().(*net.TCPAddr).Port)
}

func startCluster(t *testing.T) *cluster {
	etcd, server, controller := testenv.Program(t, "etcd"), testenv.Program(t, "kube-apiserver"), testenv.Program(t, "kube-controller-manager")
	store, peer, port := "http://127.0.0.1:"+unusedPort(), "http://127.0.0.1:"+unusedPort(), unusedPort()
	c := &cluster{t: t, dir: t.TempDir(), url: "https://127.0.0.1:" + port, token: rand.Text()}
	c.start(etcd, "--data-dir=etcd", "--unsafe-no-fsync", "--listen-client-urls="+store, "--advertise-client-urls="+store,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	key := c.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(must(rsa.GenerateKey(rand.Reader, 2048)))})))
	c.start(server, "--etcd-servers="+store, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+port, "--cert-dir=certs",
		"--token-auth-file="+c.write("tokens.csv", c.token+",admin,admin,system:masters\n"), "--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.0.0.0/24", "--service-account-issuer="+c.url, "--service-account-key-file="+key, "--service-account-signing-key-file="+key)
	certificate := filepath.Join(c.dir, "certs", "apiserver.crt")
	c.await("the API server", func() bool {
		roots := x509.NewCertPool()
		text, _ := os.ReadFile(certificate)
		roots.AppendCertsFromPEM(text)
		c.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
		_, err := c.try("GET", "/api/v1/namespaces/default", "", "")
		return err == nil
	})
	c.start(controller, "--controllers=cronjob", "--secure-port=0", "--leader-elect=false", "--kubeconfig="+c.write("config", fmt.Sprintf(`
{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],
 clusters: [{name: c, cluster: {server: %q, certificate-authority: %q}}], users: [{name: u, user: {token: %q}}]}`, c.url, certificate, c.token)))
	return c
}

func (c *cluster) try(method, path, contentType, body string) ([]byte, error) {
	request := must(http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", cmp.Or(contentType, "application/merge-patch+json"))
	response, err := c.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= 300 {
		err = fmt.Errorf("%s %s: %s", method, path, answer)
	}
	return answer, err
}

const batchPath = "/apis/batch/v1/namespaces/default/"

func (c *cluster) patch(path, contentType, body string) {
	c.t.Helper()
	if _, err := c.try("PATCH", batchPath+"cronjobs/"+path, contentType, body); err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) apply(name, manifest string) {
	c.patch(name+"?fieldManager=deploy", "application/apply-patch+yaml", manifest)
}

func (c *cluster) setLastRun(name string, at time.Time) {
	c.patch(name+"/status", "", fmt.Sprintf(`{"status": {"lastScheduleTime": %q}}`, at.Format(time.RFC3339)))
}

// runs returns the names of the Jobs. Each is that of its CronJob, and the minute for which it was due.
func (c *cluster) runs() (names []string) {
	var list struct {
		Items []struct{ Metadata struct{ Name string } }
	}
	must(0, json.Unmarshal(must(c.try("GET", batchPath+"jobs", "", "")), &list))
	for _, job := range list.Items {
		names = append(names, job.Metadata.Name)
	}
	slices.Sort(names)
	return names
}

// spreadPair returns a daily CronJob, and what --spread makes of it when another has the same time.
func (c *cluster) spreadPair(name string, at time.Time) (before, after string) {
	// A daily job does not pass midnight, so its clock is one that reads about noon.
	hours := 12 - at.UTC().Hour()
	manifest := func(name string) string {
		return fmt.Sprintf(`apiVersion: batch/v1
kind: CronJob
metadata: {name: %s}
spec:
  schedule: "%d 12 * * *"
  timeZone: Etc/GMT%+d
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: job, image: none}]}}}}
`, name, at.UTC().Minute(), -hours)
	}
	file := c.write(name+".yaml", manifest("other")+"---\n"+manifest(name))
	mustSucceed(c.t, "stagger", "cron", file, "--busy", "1m", "--spread", "--write")
	_, after, _ = strings.Cut(string(must(os.ReadFile(file))), "---\n")
	return manifest(name), after
}

// It takes until the next full minute, since the controller has no clock but the real one.
func TestKubernetesRunsAMovedJobOnce(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for up to a minute")
	}
	t.Parallel()
	const day = 24 * time.Hour
	c := startCluster(t)
	run := func(name string, due time.Time) string { return fmt.Sprint(name, "-", due.Unix()/60) }
	relabel := func(name string) { c.patch(name, "", `{"metadata": {"labels": {"team": "data"}}}`) }
	want := map[string]bool{}
	awaitRuns := func() {
		c.await("the runs that are due", func() bool {
			runs := c.runs()
			return !slices.ContainsFunc(slices.Collect(maps.Keys(want)), func(name string) bool { return !slices.Contains(runs, name) })
		})
	}

	// Deployed hours after both times. Without its deadline, the job runs once more.
	past := time.Now().Truncate(time.Minute).Add(-3 * time.Hour)
	for _, name := range []string{"after", "unguarded"} {
		before, after := c.spreadPair(name, past)
		if name == "unguarded" {
			after = strings.Replace(after, "startingDeadlineSeconds", "#", 1)
		}
		c.apply(name, before)
		c.setLastRun(name, past)
		c.apply(name, after)
	}
	want[run("unguarded", past.Add(time.Minute))] = true
	c.await("the controller", func() bool {
		c.patch("unguarded", "", fmt.Sprintf(`{"metadata": {"labels": {"edit": "%d"}}}`, time.Now().UnixNano()))
		return len(c.runs()) > 0
	})
	relabel("after")

	// Deployed before the old time, which is the next minute: nothing runs then. A job
	// whose new time is that minute does run.
	next := time.Now().Add(10 * time.Second).Truncate(time.Minute).Add(time.Minute)
	before, after := c.spreadPair("before", next)
	c.apply("before", before)
	c.setLastRun("before", next.Add(-day))
	c.apply("before", after)
	relabel("before")
	_, after = c.spreadPair("due", next.Add(-time.Minute))
	c.apply("due", after)
	c.setLastRun("due", next.Add(-time.Minute-day))
	want[run("due", next)] = true
	awaitRuns()

	// The controller takes edits in order, so once it has seen the last, it has seen all.
	for _, name := range []string{"after", "before", "due"} {
		c.patch(name, "", `{"metadata": {"labels": {"team": "web"}}}`)
	}
	before, _ = c.spreadPair("last", past)
	c.apply("last", before)
	c.setLastRun("last", past.Add(-day))
	want[run("last", past)] = true
	awaitRuns()

	// On a slow machine the new time of "before" may have come.
	got := slices.DeleteFunc(c.runs(), func(name string) bool { return name == run("before", next.Add(time.Minute)) })
	if want := slices.Sorted(maps.Keys(want)); !slices.Equal(got, want) {
		t.Errorf("got the runs %v, want %v", got, want)
	}
}
