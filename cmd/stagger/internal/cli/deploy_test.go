//go:build unix

package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/internal/testenv"
)

const repository = "../../../.."

func projectFile(name string) string {
	return string(must(os.ReadFile(filepath.Join(repository, name))))
}

func mustSucceed(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		t.Errorf("%s %q: %v\n%s", program, args, err, out)
	}
	return string(out)
}

func TestUnitPassesSystemd(t *testing.T) {
	t.Parallel()
	analyze, unit := testenv.Program(t, "systemd-analyze"), filepath.Join(t.TempDir(), "stagger.service")
	text := strings.ReplaceAll(projectFile("deploy/stagger.service"), "/usr/bin/stagger", must(exec.LookPath("stagger")))
	must(0, os.WriteFile(unit, []byte(text), 0o644))
	if out := mustSucceed(t, analyze, "verify", unit); strings.Contains(out, "stagger.service") { // an unknown key is only a warning
		t.Error(out)
	}
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	t.Parallel()
	mustSucceed(t, testenv.Program(t, "promtool"), "test", "rules", filepath.Join(repository, "deploy/alerts_test.yaml"))
}

func TestAlertsAndDocsNameMetricsThatExist(t *testing.T) {
	t.Parallel()
	promtool := testenv.Program(t, "promtool")
	redis := must(fake.StartRedis(testenv.Program(t, "redis-server", "valkey-server")))
	defer redis.Kill()
	p := newProxyChild(t)
	p.newCertificate()
	p.start("--upstream", startOrigin(t, echo).url, "--limit", "9/d", "--wake-period", "5m", "--store", redis.URL(), "--tls-cert", "cert.pem", "--tls-key", "key.pem")
	p.get("/a").want(200, "/a")
	served, name := p.getAdmin("/metrics").body, regexp.MustCompile(`stagger_[a-z_]+`)
	for _, metric := range name.FindAllString(projectFile("deploy/alerts.yaml"), -1) {
		if !strings.Contains(served, "\n"+metric) {
			t.Errorf("the alerts use %s, which is not served", metric)
		}
	}
	for _, metric := range regexp.MustCompile(`TYPE (stagger_[a-z_]+)`).FindAllStringSubmatch(served, -1) {
		if !strings.Contains(projectFile("docs/operating.md"), "`"+metric[1]+"`") {
			t.Errorf("the docs lack %s", metric[1])
		}
	}
	check := exec.Command(promtool, "check", "metrics")
	check.Stdin = strings.NewReader(served)
	if out, _ := check.CombinedOutput(); strings.Contains(string(out), "error") { // it also has views on style
		t.Errorf("promtool: %s", out)
	}
}

func TestManifestHoldsSettingsThatWork(t *testing.T) {
	t.Parallel()
	var manifest struct { // of all its objects together
		Data map[string]string
		Spec struct {
			Template struct {
				Spec struct{ Containers []struct{ Args []string } }
			}
		}
	}
	for object := range strings.SplitSeq(projectFile("deploy/kubernetes.yaml"), "\n---") {
		must(0, yaml.Unmarshal([]byte(object), &manifest))
	}
	settings, args := manifest.Data["proxy.yaml"], manifest.Spec.Template.Spec.Containers[0].Args
	file := filepath.Join(t.TempDir(), "proxy.yaml")
	must(0, os.WriteFile(file, []byte(settings), 0o600))
	mustSucceed(t, "stagger", strings.Fields(strings.Replace(strings.Join(args, " "), "/etc/stagger/proxy.yaml", file, 1)+" --check")...)
}
