package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFile = 1 << 20

	// The parser's time grows with the square of these.
	maxDepth = 32
	maxKeys  = 10_000 // room for a thousand routes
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
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")) // or comments count as two lines
	c = Default()
	root, err := document(text)
	if err == nil && root != nil {
		err = yaml.NodeToValue(root, &c, yaml.Strict())
	}
	if err != nil {
		line, err = explain(err)
		if lines := bytes.Split(text, []byte("\n")); line >= 1 && line <= len(lines) && bytes.ContainsRune(lines[line-1], '\u00a0') {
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

// document returns the file's one document, or nil if it is empty. It refuses
// what decoding would pass over in silence.
func document(text []byte) (ast.Node, error) {
	tokens, depth, keys := lexer.Tokenize(string(text)), 0, 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth--
		case token.MappingValueType:
			keys++
		}
		if keys > maxKeys {
			return nil, &yaml.SyntaxError{Message: "a configuration may have up to 10,000 keys, and this is one more", Token: t}
		}
		if depth > maxDepth || t.Type == token.SequenceEntryType && t.Position.Column > 8*maxDepth {
			return nil, &yaml.SyntaxError{Message: "this is nested too deeply", Token: t}
		}
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		return nil, err
	}
	var root ast.Node
	for _, doc := range file.Docs {
		if doc.Body == nil {
			continue
		}
		if root != nil {
			return nil, &yaml.SyntaxError{Message: "a second document begins here; join it to the first", Token: doc.Body.GetToken()}
		}
		root = doc.Body
		// An empty token_env, say, would leave a route open.
		for _, node := range ast.Filter(ast.MappingValueType, root) {
			pair := node.(*ast.MappingValueNode)
			if key := pair.Key.GetToken(); pair.Value.Type() == ast.NullType || key.Value == "token_env" && pair.Value.GetToken().Value == "" {
				return nil, &yaml.SyntaxError{Message: key.Value + " has no value; give it one, or remove it", Token: key}
			}
		}
	}
	return root, nil
}

func explain(err error) (line int, plain error) {
	located, ok := errors.AsType[yaml.Error](err)
	if !ok || located.GetToken() == nil {
		return 1, err
	}
	message := located.GetMessage()
	if mismatch, ok := errors.AsType[*yaml.TypeError](err); ok {
		kinds := map[reflect.Kind]string{reflect.Int: "a whole number", reflect.Float64: "a number", reflect.Bool: "true or false"}
		message = "this takes " + cmp.Or(kinds[mismatch.DstType.Kind()], "a single value")
	} else if errors.As(err, new(*yaml.UnknownFieldError)) {
		message += "; docs/proxy.md lists the keys"
	}
	return located.GetToken().Position.Line, errors.New(message)
}

// lineOf returns the line of a setting or, if it is missing, of what holds it.
func lineOf(root ast.Node, path string) int {
	for ; root != nil && path != ""; path = path[:max(strings.LastIndexAny(path, ".["), 0)] {
		if query, err := yaml.PathString("$." + path); err == nil {
			if node, err := query.FilterNode(root); err == nil && node != nil {
				return node.GetToken().Position.Line
			}
		}
	}
	return 1
}
