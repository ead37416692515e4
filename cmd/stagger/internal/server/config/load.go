package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFile = 1 << 20
	// maxKeys is room for a thousand routes. The library's search for duplicate keys
	// takes quadratic time.
	maxKeys = 10_000
)

// Load reads a YAML file, lets override change the settings, and checks them.
// Its errors give the file and the line, but never quote the line, which may
// hold a password.
func Load(path string, override func(*Config)) (Config, error) {
	f, err := os.Open(path)
	if err != nil {
		return Config{}, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), maxFile+1))
	if err != nil {
		return Config{}, err
	}
	if len(text) > maxFile {
		return Config{}, fmt.Errorf("%s is over 1 MiB, which is too large for a configuration", path)
	}
	if bytes.ContainsRune(text, 0) {
		return Config{}, fmt.Errorf("%s is a binary file; a configuration is YAML text", path)
	}
	c, line, err := parse(text, override)
	if err != nil {
		return c, fmt.Errorf("%s:%d: %w", path, line, err)
	}
	return c, nil
}

func parse(text []byte, override func(*Config)) (c Config, line int, err error) {
	c = Default()
	root, err := document(text)
	if err == nil && root != nil {
		err = decode(text, root, &c)
	}
	if err != nil {
		line, err = explain(err)
		// The parser may notice only on the next line that a key has no end.
		lines := bytes.Split(text, []byte("\n"))
		if near := lines[min(max(line-2, 0), len(lines)):min(line, len(lines))]; bytes.ContainsRune(bytes.Join(near, nil), '\u00a0') {
			err = fmt.Errorf("%w; the line has a no-break space, as text copied from a web page may; type a plain one", err)
		}
		return c, line, err
	}
	override(&c)
	if fault := c.Check(); fault != nil {
		return c, lineOf(root, fault.Path), fault
	}
	return c, 0, nil
}

// faultAt returns an error in the form that the YAML library gives its own.
func faultAt(node *yaml.Node, message string) error {
	return fmt.Errorf("line %d: %s", node.Line, message)
}

// document returns the file's one document, or nil if it is empty. It refuses
// what decoding would pass over in silence.
func document(text []byte) (root *yaml.Node, err error) {
	for d := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var doc yaml.Node
		switch err := d.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return root, checkValues(root, new(int))
		case err != nil:
			return nil, err
		case doc.Content[0].Tag == "!!null":
		case root != nil:
			return nil, faultAt(doc.Content[0], "a second document begins here; join it to the first")
		default:
			root = doc.Content[0]
		}
	}
}

// checkValues refuses empty values: an empty token_env, say, would leave a route open.
// It also lets a number stand in quotes, as templates write it.
func checkValues(node *yaml.Node, keys *int) error {
	if node == nil {
		return nil
	}
	if _, err := strconv.ParseFloat(node.Value, 64); err == nil && node.Kind == yaml.ScalarNode {
		node.Tag, node.Style = "", 0
	}
	for i, value := range node.Content {
		key := &yaml.Node{Value: "this item", Line: value.Line}
		if node.Kind == yaml.MappingNode && i%2 == 1 {
			key = node.Content[i-1]
			*keys++
		}
		switch {
		case *keys > maxKeys:
			return faultAt(key, "a configuration may have up to 10,000 keys, and this is one more")
		case value.Tag == "!!null" || key.Value == "token_env" && cmp.Or(value.Alias, value).Value == "":
			return faultAt(key, key.Value+" has no value; give it one, or remove it")
		}
		if err := checkValues(value, keys); err != nil {
			return err
		}
	}
	return nil
}

// decode fills in the settings. The library finds unknown keys only when it reads text.
func decode(text []byte, root *yaml.Node, c *Config) error {
	if err := root.Decode(c); err != nil {
		return err
	}
	for d := yaml.NewDecoder(bytes.NewReader(text)); ; {
		d.KnownFields(true)
		err := d.Decode(new(Config))
		faults, mismatched := errors.AsType[*yaml.TypeError](err)
		if mismatched {
			if i := slices.IndexFunc(faults.Errors, unknownField.MatchString); i >= 0 {
				return errors.New(faults.Errors[i])
			}
		}
		if err != nil {
			return nil
		}
	}
}

var (
	located      = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	unknownField = regexp.MustCompile(`field (.*) not found in type`)
	wrongType    = regexp.MustCompile(`(?s)^cannot unmarshal .* into (\[\]|map|config\.|\w+)`) // which quotes the value
	wanted       = map[string]string{
		"int": "a whole number", "float64": "a number", "bool": "true or false",
		"[]": "a list", "map": "keys and values", "config.": "keys and values",
	}
)

// explain takes the line out of an error, and words the library's for a user.
func explain(err error) (line int, plain error) {
	message := err.Error()
	if faults, ok := errors.AsType[*yaml.TypeError](err); ok {
		message = faults.Errors[0]
	}
	parts := located.FindStringSubmatch(message)
	line, _ = strconv.Atoi(parts[1])
	message = parts[2]
	if match := wrongType.FindStringSubmatch(message); match != nil {
		message = "this takes " + cmp.Or(wanted[match[1]], "a single value")
	} else if match := unknownField.FindStringSubmatch(message); match != nil {
		message = fmt.Sprintf("unknown field %q; docs/proxy.md lists the keys", match[1])
	} else if strings.HasPrefix(message, "exceeded max depth") {
		message = "this is nested too deeply"
	} else if strings.HasPrefix(message, "found character that cannot start") {
		message = "YAML allows no tab, ` or @ here; indent with spaces, and put such text in quotes"
	}
	return max(line, 1), errors.New(message)
}

// lineOf returns the line of a setting or, if it is missing, of what holds it.
func lineOf(node *yaml.Node, path string) int {
	if node == nil {
		return 1
	}
	for i, value := range node.Content {
		step := fmt.Sprintf("[%d]", i)
		if node.Kind == yaml.MappingNode {
			if i%2 == 0 {
				continue
			}
			step = node.Content[i-1].Value
		}
		if rest, ok := strings.CutPrefix(path, step); ok && (rest == "" || rest[0] == '.' || rest[0] == '[') {
			return lineOf(value, strings.TrimPrefix(rest, "."))
		}
	}
	return node.Line
}
