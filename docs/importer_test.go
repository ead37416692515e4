package docs

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stagger/stagger/internal/testenv"
)

const importer = `package main

import (
	"context"
	"fmt"
	"time"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/admit"
	"github.com/stagger/stagger/refresh"
	"github.com/stagger/stagger/retry"
	_ "github.com/stagger/stagger/sleep"
)

func main() {
	ctx := context.Background()
	<-stagger.NewTicker(time.Millisecond, stagger.WithID("web-1", "job")).C
	time.Sleep(admit.New(100).Book(time.Now()))
	value := refresh.New(ctx, func(ctx context.Context) (text string, expiry time.Time, err error) {
		err = retry.Policy{}.Do(ctx, func(context.Context) error { text = "loaded"; return nil })
		return text, expiry, err
	})
	fmt.Println(value.Get(ctx))
}
`

func TestImportingTheLibraryCostsNothing(t *testing.T) {
	oldGo := testenv.Program(t, "go1.24")
	root, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for name, text := range map[string]string{"go.mod": "module importer\n\ngo 1.24\n", "main.go": importer} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	goIn := func(args ...string) string {
		t.Helper()
		var messages strings.Builder
		cmd := exec.Command(oldGo, args...)
		cmd.Dir, cmd.Stderr = dir, &messages
		cmd.Env = append(os.Environ(), "GOROOT=", "GOTOOLCHAIN=local", "GOWORK=off", "CGO_ENABLED=0")
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("go %v: %v\n%s", args, err, &messages)
		}
		return strings.TrimSpace(string(out))
	}

	if version := goIn("env", "GOVERSION"); !strings.HasPrefix(version, "go1.24") {
		t.Fatalf("%s is %s", oldGo, version)
	}
	goIn("mod", "edit", "-replace", module+"="+root)
	goIn("mod", "tidy")
	if line := goIn("list", "-m", "-f", "{{.GoVersion}}"); line != "1.24" {
		t.Errorf("the importer's go line became %s", line)
	}
	if all := goIn("list", "-m", "all"); strings.Count(all, "\n") > 2 {
		t.Errorf("the importer gained more than two modules:\n%s", all)
	}
	if out := goIn("run", "."); out != "loaded <nil>" {
		t.Errorf("the importer printed %q", out)
	}
}
