package crontab

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxVisits bounds the values looked at in one file. Aliases of aliases can make
// a few lines stand for billions.
const maxVisits = 2_000_000

var (
	scheduleLine = regexp.MustCompile(`(?i)^(?:[\s-]*|[^#]*[{,]\s*)["']?(?:schedule|cron)["']?\s*:(.*)`)
	// fiveFields finds a cron expression at the start of a line or of a value. It
	// asks for a star as the day or the month, which a row of numbers does not have.
	fiveFields    = regexp.MustCompile(`^[\s-]*(?:[\w"']+\s*:\s*)?["']?((?:[\d*,/-]+\s+){2}(?:\*\S*\s+\S+|\S+\s+\*\S*)\s+[\w*,/-]+)`)
	documentStart = regexp.MustCompile(`^---(\s|$)`)
	yamlErrorLine = regexp.MustCompile(`^yaml: (line \d+: )?`)
)

func isScheduleKey(key string) bool { return key == "schedule" || key == "cron" }

// likeScheduleKey also takes such keys as backupSchedule, schedules and cron_expression.
func likeScheduleKey(key string) bool {
	key = strings.TrimRight(strings.TrimSuffix(strings.TrimSuffix(key, "s"), "expression"), "_-")
	return strings.HasSuffix(key, "schedule") || strings.HasSuffix(key, "cron")
}

// A manifest is a YAML or JSON file that is being searched.
type manifest struct {
	*source
	found  []candidate
	visits int
}

func readManifest(s *source) ([]candidate, error) {
	m := manifest{source: s}
	if text := s.text[s.start(1):]; json.Valid([]byte(text)) {
		d := json.NewDecoder(strings.NewReader(text))
		d.UseNumber()
		m.search(jsonTree(s, d), text)
	} else {
		// Each document is parsed alone, so that a broken one does not hide the next.
		first := 1
		for n, line := range s.lines {
			if strings.HasPrefix(line, "---") && documentStart.MatchString(line) {
				m.readDocument(first, n)
				first = n
			}
		}
		m.readDocument(first, len(s.lineStarts))
	}
	if m.visits > maxVisits {
		return nil, fmt.Errorf("with its aliases written out it has more than %d values", maxVisits)
	}
	return m.found, nil
}

// readDocument reads the lines from first up to end.
func (m *manifest) readDocument(first, end int) {
	text := m.between(first, end)
	var document yaml.Node
	err := yaml.Unmarshal([]byte(text), &document)
	if err == nil {
		tree := yamlTree{source: m.source, linesBefore: first - 1, anchors: map[*yaml.Node]*node{}}
		if len(document.Content) > 0 {
			m.search(tree.convert(document.Content[0]), text)
			m.searchBlocks(tree.blocks)
		}
		return
	}
	reason := "the YAML around it is not valid: " + yamlErrorLine.ReplaceAllString(err.Error(), "")
	if strings.Contains(strings.ReplaceAll(text, "${{", ""), "{{") || strings.Contains(text, "{%") { // ${{ is a workflow's own
		reason = isTemplate
	}
	m.skipLines(first, end, scheduleLine, reason)
}

// searchBlocks lists the schedules that the YAML parser sees only as text, such
// as those of a Kustomize patch or of a crontab in a ConfigMap.
func (m *manifest) searchBlocks(blocks []*node) {
	for _, block := range blocks {
		if first, lines := m.lineOf(block.offset), strings.Count(block.text, "\n")+1; lines > 1 || !block.isSchedule {
			m.skipLines(first, first+lines, fiveFields, "it is inside a block of text; give stagger the rendered file, or the text alone")
		}
	}
}

// skipLines lists as skipped the lines from first up to end in which the pattern
// finds a schedule.
func (m *manifest) skipLines(first, end int, pattern *regexp.Regexp, reason string) {
	for n := first; n < end; n++ {
		if match := pattern.FindStringSubmatch(m.between(n, n+1)); match != nil && !isComment(match[1]) {
			entry := Entry{Line: n, Schedule: strings.Trim(match[1], " \t\r\"',")}
			m.found = append(m.found, candidate{Entry: entry, offset: m.start(n), skip: reason})
		}
	}
}

func (m *manifest) search(root *node, text string) {
	c := candidate{dialect: kubernetes}
	if root.get("on").get("schedule").children != nil {
		// Elsewhere in a workflow, such a key is an input of some step.
		c.dialect, c.Name, root = githubActions, root.get("name").text, root.get("on")
		if strings.Contains(text, "event.schedule") {
			c.pinned = "the workflow reads github.event.schedule, which is this text"
		}
	}
	m.visit(root, c, false)
}

// visit looks for schedules in n. The candidate holds what is known from above
// n, and scheduled tells whether n is the value of a key such as "schedule".
func (m *manifest) visit(n *node, c candidate, scheduled bool) {
	if m.visits += 1 + len(n.children); m.visits > maxVisits {
		return
	}
	if n.text != "" && scheduled {
		m.add(n, c)
	}
	metadata := n.get("metadata")
	name := cmp.Or(metadata.get("name").text, n.get("name").text)
	c.Name, c.Namespace = cmp.Or(name, c.Name), cmp.Or(metadata.get("namespace").text, c.Namespace)
	if isOneOf(n.get("enabled", "enable"), "false", "no", "off") || isOneOf(n.get("disabled", "disable"), "true", "yes", "on") {
		c.skip = Suspended
	}
	for _, child := range n.children {
		c, scheduled := c, scheduled
		if child.key != "" {
			scheduled, c.guessed = likeScheduleKey(child.key), !isScheduleKey(child.key)
		}
		if !scheduled && !child.promising {
			continue
		}
		if scheduled {
			c.takeSettings(n)
		} else if !slices.Contains([]string{"", "spec", "items"}, child.key) && name == "" {
			c.Name = child.name
		}
		if slices.ContainsFunc(child.lines, m.marked) {
			c.pinned = keepMark
		}
		m.visit(child.node, c, scheduled)
		if scheduled && child.text != "" && child.lines != nil {
			m.useMark(child.lines[0])
		}
	}
}

// takeSettings reads the keys that stand beside a schedule.
func (c *candidate) takeSettings(n *node) {
	c.zone = cmp.Or(n.get("timezone", "time_zone", "time-zone").text, c.zone)
	if n.get("duration").text != "" { // as in Argo CD's sync windows
		c.pinned = cmp.Or(c.pinned, "it has a duration, so it may open a window and not start a job")
	}
	switch suspend := n.get("suspend", "suspended", "paused"); {
	case isOneOf(suspend, "true", "yes", "on"), isOneOf(n.get("status"), "disabled"):
		c.skip = Suspended
	case template.MatchString(suspend.text):
		c.skip = isTemplate
	}
}

func isOneOf(n *node, words ...string) bool { return slices.Contains(words, strings.ToLower(n.text)) }

func (m *manifest) add(n *node, c candidate) {
	if isOneOf(n, "true", "false") { // as in "cron: true", which switches something on
		return
	}
	n.isSchedule = true
	c.Line, c.Schedule, c.offset = m.lineOf(n.offset), n.text, n.offset
	if m.marked(c.Line) {
		c.pinned = keepMark
	}
	m.found = append(m.found, c)
}
