package crontab

import (
	"path/filepath"
	"regexp"
	"strings"
)

var (
	assignment = regexp.MustCompile(`^\s*([A-Za-z_]\w*|"[^"]*"|'[^']*')\s*=(.*)`)
	// Cronie takes a leading dash to mean that the job is not logged.
	jobLine = regexp.MustCompile(`^[ \t]*-?(@every[ \t]+\S+|@\S+|\S+(?:[ \t]+\S+){0,4})[ \t]*(.*)`)
	// likeJob tells a crontab from other text. It asks for a star, which a row of
	// numbers does not have.
	likeJob = regexp.MustCompile(`^[ \t]*-?(@[a-z]+[ \t]|\*\S*[ \t]+[\d*]|\d[\d,/~-]*[ \t]+([\w,/~-]+[ \t]+){0,3}\*)`)
)

func isComment(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}

// readTable reads a crontab. One of the system has a user before each command.
func readTable(s *source, path string) (found []candidate) {
	system := strings.HasSuffix(filepath.ToSlash(path), "etc/crontab") || filepath.Base(filepath.Dir(path)) == "cron.d"
	zone := ""
	for n, line := range s.lines {
		if isComment(line) {
			continue
		}
		if set := assignment.FindStringSubmatch(line); set != nil {
			if set[1] == "CRON_TZ" { // TZ reaches the command only
				zone = strings.Trim(set[2], " \t\"'")
			}
			continue
		}
		c := candidate{Entry: Entry{Line: n, Schedule: strings.TrimSpace(line)}, offset: s.start(n), zone: zone}
		if at := jobLine.FindStringSubmatchIndex(line); at != nil {
			c.Schedule, c.Name, c.offset = line[at[2]:at[3]], strings.TrimSpace(line[at[4]:]), c.offset+at[2]
		}
		if afterUser := strings.IndexAny(c.Name, " \t"); system && afterUser > 0 {
			c.Name = strings.TrimSpace(c.Name[afterUser:])
		}
		if c.Name == "" && !template.MatchString(line) {
			c.skip = "it is not a schedule followed by a command"
		}
		if s.marked(n) {
			c.pinned = keepMark
		}
		s.useMark(n)
		found = append(found, c)
	}
	return found
}

// startsAsTable reports whether the first line that is not a comment or a
// setting looks like a job.
func startsAsTable(s *source) bool {
	for _, line := range s.lines {
		if !isComment(line) && !assignment.MatchString(line) {
			return likeJob.MatchString(line)
		}
	}
	return false
}
