package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v3"

	"github.com/stagger/stagger/internal/units"
)

// A Duration is a time.Duration that is written as on the command line.
type Duration int64

// UnmarshalYAML implements yaml.Unmarshaler.
func (d *Duration) UnmarshalYAML(node *yaml.Node) error {
	return scalar(node, func(text string) error {
		parsed, err := units.ParseDuration(text)
		*d = Duration(parsed)
		return err
	})
}

// Limits are written 600/m,10000/d, or as a list.
type Limits []units.Limit

// UnmarshalYAML implements yaml.Unmarshaler.
func (l *Limits) UnmarshalYAML(node *yaml.Node) error {
	nodes := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		nodes = node.Content
	}
	for _, node := range nodes {
		err := scalar(node, func(text string) error {
			limits, err := units.ParseLimits(text)
			*l = append(*l, limits...)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// A Size is a number of bytes. It is also a flag value.
type Size uint64

// Set reads 256MB, 1GiB or bare bytes.
func (s *Size) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	if err != nil || n > 1<<50 {
		return errors.New("not a size; write it like 64MB or 1GiB")
	}
	*s = Size(n)
	return nil
}

func (s *Size) String() string { return strings.ReplaceAll(humanize.IBytes(uint64(*s)), " ", "") }

// Type names the value in a flag's help.
func (s *Size) Type() string { return "size" }

// UnmarshalYAML implements yaml.Unmarshaler.
func (s *Size) UnmarshalYAML(node *yaml.Node) error { return scalar(node, s.Set) }

// scalar hands a node's text to set, and gives any error the node's place.
func scalar(node *yaml.Node, set func(text string) error) error {
	if node.Alias != nil {
		node = node.Alias
	}
	if node.Kind != yaml.ScalarNode {
		return faultAt(node, "this takes a single value")
	}
	text := node.Value
	if err := set(text); err != nil {
		message := err.Error()
		if !strings.HasPrefix(message, `"`) { // it does not quote the text itself
			message = fmt.Sprintf("%q: %s", text, message)
		}
		return faultAt(node, message)
	}
	return nil
}
