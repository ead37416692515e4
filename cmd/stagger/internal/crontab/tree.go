package crontab

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	toml "github.com/pelletier/go-toml/v2/unstable"
	"go.yaml.in/yaml/v3"
)

// A node is a value in YAML, JSON or TOML. The places where an alias is used share one.
type node struct {
	text     string // of a scalar, without the space around it
	offset   int    // where text begins, or else the value
	children []child
	flow     bool // it is written in brackets
	tagged   bool // with a tag of its reader's own, such as CloudFormation's !Ref
	// promising means that it, or something at some depth below, may hold a schedule.
	promising bool
	searched  bool // text has been taken for a schedule, or searched for clues
}

// A child is a member of a mapping, or an item of a list, which has no key.
type child struct {
	*node
	key   string // in lower case
	name  string // the key as written
	lines []int  // where it is written, and where it is merged in
	at    int    // the offset of the key
}

func (n *node) add(c child) {
	c.key = strings.ToLower(c.name)
	n.children = append(n.children, c)
	n.promising = n.promising || c.promising || nearScheduleKey(c.key) || c.key == "periodics"
}

func (n *node) setText(text string) {
	n.text = strings.TrimSpace(text)
	n.promising = strings.ContainsAny(n.text, "*@") && likeExpressions([]byte(n.text)) != nil || strings.Contains(n.text, ".schedule")
}

var missing = &node{}

func (n *node) exists() bool { return n != missing }

// computed reports whether its reader works the value out, as CloudFormation does
// with "!Ref Rate" and {"Ref": "Rate"}.
func (n *node) computed() bool {
	return n.tagged || len(n.children) == 1 && (n.children[0].key == "ref" || strings.HasPrefix(n.children[0].key, "fn::"))
}

// get returns the value of the first of the keys that n has, or one that does not exist.
func (n *node) get(keys ...string) *node {
	for _, c := range n.children {
		if slices.Contains(keys, c.key) {
			return c.node
		}
	}
	return missing
}

// A jsonTree turns text that is known to be valid JSON into nodes. It goes token by
// token, since a parser's whole tree of a large file would take gigabytes.
type jsonTree struct {
	*json.Decoder
	text  string
	start int // of text in the file
}

// next returns a token and its offset.
func (t jsonTree) next() (json.Token, int) {
	rest := strings.TrimLeft(t.text[t.InputOffset():], " \t\r\n:,")
	token, _ := t.Token() // the text is valid
	return token, t.start + len(t.text) - len(rest)
}

func (t jsonTree) value(underSchedule bool) *node {
	token, offset := t.next()
	n := &node{offset: offset, flow: true}
	switch token := token.(type) {
	case json.Delim:
		for t.More() {
			var c child
			if token == '{' {
				key, at := t.next()
				c.name, c.at = key.(string), at
			}
			c.node = t.value(underSchedule || nearScheduleKey(strings.ToLower(c.name)))
			if token == '{' || c.promising || underSchedule { // a long list of other data is not kept
				n.add(c)
			}
		}
		t.next()
	case string:
		n.setText(token)
		n.offset += len(`"`) + len(token) - len(strings.TrimLeft(token, " "))
	case bool, json.Number:
		n.text = fmt.Sprint(token)
	}
	return n
}

// tomlTree reads a whole file of TOML.
func tomlTree(s *source) (*node, error) {
	var p toml.Parser
	p.Reset([]byte(s.text[s.start(1):]))
	// Tables are not nested: one is a member of the root, under its dotted name.
	root := &node{}
	table, name := root, ""
	closeTable := func() {
		if table != root {
			root.add(child{node: table, name: name})
		}
	}
	for p.NextExpression() {
		if e := p.Expression(); e.Kind == toml.KeyValue {
			table.add(tomlChild(s, e))
		} else {
			closeTable()
			table, name = &node{}, tomlKey(e)
		}
	}
	closeTable()
	return root, p.Error()
}

func tomlKey(e *toml.Node) string {
	var parts []string
	for key := e.Key(); key.Next(); {
		parts = append(parts, string(key.Node().Data))
	}
	return strings.Join(parts, ".")
}

func tomlChild(s *source, e *toml.Node) (c child) {
	if e.Kind == toml.KeyValue {
		c.name, e = tomlKey(e), e.Value()
	}
	c.node = &node{offset: s.start(1) + int(e.Raw.Offset)}
	if e.Kind != toml.Array && e.Kind != toml.InlineTable {
		c.setText(string(e.Data))
		c.offset = len(s.text) - len(strings.TrimLeft(s.text[c.offset:], `"' `))
	}
	for items := e.Children(); items.Next(); {
		c.add(tomlChild(s, items.Node()))
	}
	return c
}

// A yamlTree turns one parsed document into nodes.
type yamlTree struct {
	*source
	linesBefore int
	anchors     map[*yaml.Node]*node
	// The last position that was looked up, from which the next goes on. A line
	// can be as long as the file.
	line, column, offset int
}

// scalarOpening is what may stand between the start of a scalar and its text:
// an anchor, a tag, and a quote or the header of a block.
var scalarOpening = lazy(`^(?:[&!]\S*\s+)*(?:["']|[|>].*\n)?\s*`)

func (t *yamlTree) convert(y *yaml.Node) *node {
	if y.Kind == yaml.AliasNode {
		if n := t.anchors[y.Alias]; n != nil {
			return n
		}
		return &node{} // it stands inside what it names
	}
	n := &node{offset: t.offsetOf(y), flow: y.Style&yaml.FlowStyle != 0, tagged: y.Tag != "" && !strings.HasPrefix(y.Tag, "!!")}
	switch rest := t.text[n.offset:]; {
	case strings.HasPrefix(rest, "{{"): // a template, which YAML takes for a mapping
		line, _, _ := strings.Cut(rest, "\n")
		n.text = strings.TrimSpace(line)
	case y.Kind == yaml.ScalarNode && y.Tag != "!!null":
		if n.setText(y.Value); !strings.HasPrefix(rest, n.text) {
			n.offset += len(scalarOpening().FindString(rest))
		}
	case y.Kind == yaml.MappingNode:
		t.addMembers(n, y.Content)
	default:
		for _, item := range y.Content {
			n.add(child{node: t.convert(item), lines: []int{t.linesBefore + item.Line}})
		}
	}
	if y.Anchor != "" {
		t.anchors[y] = n
	}
	return n
}

// addMembers adds a mapping's own keys, and then those that << merges in.
func (t *yamlTree) addMembers(n *node, pairs []*yaml.Node) {
	var merges []child
	for pair := range slices.Chunk(pairs, 2) {
		c := child{at: t.offsetOf(pair[0]), name: pair[0].Value, lines: []int{t.linesBefore + pair[0].Line}}
		c.node = t.convert(pair[1])
		switch {
		case pair[0].Tag != "!!merge":
			n.add(c)
		case pair[1].Kind == yaml.SequenceNode:
			merges = append(merges, c.children...)
		default:
			merges = append(merges, c)
		}
	}
	if merges == nil {
		return
	}
	has := map[string]bool{}
	for _, c := range n.children {
		has[c.name] = true
	}
	for _, merge := range merges {
		for _, c := range merge.children {
			if !has[c.name] {
				has[c.name], c.lines = true, slices.Concat(c.lines[:1], merge.lines)
				n.add(c)
			}
		}
	}
}

// offsetOf turns the parser's line and column, which counts characters, into bytes.
func (t *yamlTree) offsetOf(y *yaml.Node) int {
	if y.Line != t.line || y.Column < t.column {
		t.line, t.column, t.offset = y.Line, 1, t.start(t.linesBefore+max(y.Line, 1))
	}
	for ; t.column < y.Column; t.column++ {
		_, size := utf8.DecodeRuneInString(t.text[t.offset:])
		t.offset += size
	}
	return t.offset
}
