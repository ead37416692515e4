package setting_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stagger/stagger/cmd/stagger/internal/setting"
)

func TestOnlyNamesAreRespelled(t *testing.T) {
	inner := setting.Errorf("%s %q: %w", setting.Column, "column", io.EOF)
	err := fmt.Errorf("column.csv: %w", setting.Errorf("with %s: %w", setting.Window, inner))
	got := setting.Message(err, func(name setting.Name) string { return strings.ToUpper(string(name)) })
	if want := `column.csv: with WINDOW: COLUMN "column": EOF`; got != want || !errors.Is(err, io.EOF) {
		t.Errorf("got %q, want %q", got, want)
	}
}
