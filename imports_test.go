package stagger_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestImportsPointOneWay(t *testing.T) {
	const module = "github.com/stagger/stagger"
	library := []string{module, module + "/retry", module + "/refresh", module + "/sleep"}

	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		from := paths[0]
		for _, to := range paths[1:] {
			standard := !strings.Contains(to, ".")
			switch {
			case slices.Contains(library, from) && !standard && !slices.Contains(library, to),
				to == module+"/internal/report" && from != module+"/internal/cli",
				to == module+"/internal/cli" && from != module+"/cmd/stagger":
				t.Errorf("%s imports %s", from, to)
			}
		}
	}
}
