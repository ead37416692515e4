package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/parser"

	"github.com/stagger/stagger/internal/input"
)

// maxFile is room for thousands of routes.
const maxFile = 1 << 20

// Load reads and checks a YAML file. Its errors give the file and the line,
// but never quote the line, which may hold a password.
func Load(path string) (Config, error) {
	f, err := os.Open(path)
	if err != nil {
		return Config{}, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(input.Decode(f), maxFile+1))
	if err != nil {
		return Config{}, err
	}
	if len(text) > maxFile {
		return Config{}, fmt.Errorf("%s is over 1 MiB, which is too large for a configuration", path)
	}
	c, line, err := parse(text)
	if err != nil {
		return Config{}, fmt.Errorf("%s:%d: %w", path, line, err)
	}
	return c, nil
}

func parse(text []byte) (c Config, line int, err error) {
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")) // or comments count as two lines
	c = Default()
	if err := yaml.UnmarshalWithOptions(text, &c, yaml.Strict()); err != nil {
		line, err = explain(err)
		return c, line, err
	}
	if fault := c.Check(); fault != nil {
		return c, lineOf(text, fault.Path), fault
	}
	return c, 0, nil
}

func explain(err error) (line int, plain error) {
	located, ok := errors.AsType[yaml.Error](err)
	if !ok || located.GetToken() == nil {
		return 1, err
	}
	message := located.GetMessage()
	if mismatch, ok := errors.AsType[*yaml.TypeError](err); ok {
		message = "this takes a value of type " + mismatch.DstType.Kind().String()
	} else if errors.As(err, new(*yaml.UnknownFieldError)) {
		message += "; docs/proxy.md lists the keys"
	}
	return located.GetToken().Position.Line, errors.New(message)
}

// lineOf returns the line of a setting or, if it is missing, of what holds it.
func lineOf(text []byte, path string) int {
	file, err := parser.ParseBytes(text, 0)
	for ; err == nil && path != ""; path = path[:max(strings.LastIndexAny(path, ".["), 0)] {
		if query, err := yaml.PathString("$." + path); err == nil {
			if node, err := query.FilterFile(file); err == nil && node != nil {
				return node.GetToken().Position.Line
			}
		}
	}
	return 1
}
