package docs

import (
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/stagger/stagger"

// The modules keep the library apart from the rest. This holds the rules of
// architecture.md that they cannot.
func TestImportsPointOneWay(t *testing.T) {
	const binary = module + "/cmd/stagger"
	onlyFrom := map[string][]string{
		binary + "/internal/cli":    {binary, binary + "/internal/manpage"},
		binary + "/internal/report": {binary + "/internal/cli", binary + "/internal/server/status", binary + "/internal/cause", binary + "/internal/telling"},
		"github.com/spf13/cobra":    {binary + "/internal/cli", binary + "/internal/manpage"},
		"github.com/spf13/pflag":    {binary + "/internal/cli"},
	}
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{.Module.Path}} {{join .Imports " "}}`, "work").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		from, inLibrary := fields[0], fields[1] == module
		for _, to := range fields[2:] {
			outside := strings.Contains(to, ".") && !strings.HasPrefix(to, module)
			if allowed, ruled := onlyFrom[to]; ruled && !slices.Contains(allowed, from) || inLibrary && outside {
				t.Errorf("%s imports %s", path.Base(from), to)
			}
		}
	}
}
