package logs

import (
	"bytes"
	"slices"
	"strings"
)

// The fields of prefixFormat.
const (
	timeField = iota
	textField // what is left to search once the time is known
	hostField
	programField
	podField
	restField
)

// prefixFormat reads a line's first timestamp, and takes off one prefix of
// those that collectors write:
//
//	[pod/name/container] message       kubectl logs --prefix
//	host  | message                    docker compose logs
//	time message                       docker logs --timestamps, and most programs
//	time stdout F message              containerd and CRI-O
//	time host program[pid]: message    syslog and journalctl
func prefixFormat(head []line) *format {
	numbers := hasNumbersForTimes(head)
	f := &format{fields: []string{"time", "", "host", "program", "pod", "message"}}
	f.newSplitter = func(wanted []bool) splitter {
		var c clock
		onlyTime := !slices.Contains(wanted[hostField:], true)
		return func(l line, cells [][]byte) lineKind {
			if isComment(l.Text) {
				return heading
			}
			var start, end int
			if numbers {
				start, end = findNumber(l.Text)
			} else {
				start, end, _ = c.find(l.Text)
			}
			cells[timeField], cells[textField] = l.Text[start:end], l.Text
			if start < len("1.2.3.4") {
				cells[textField] = l.Text[end:]
			}
			if end > 0 && onlyTime {
				return entry
			}
			clear(cells[hostField:])
			switch {
			case cutContainer(l.Text, cells):
			case end == 0:
				return otherMessage
			default:
				cutOrigin(l.Text[:start], l.Text[end:], cells)
			}
			return entry
		}
	}
	// "Connection closed: …" looks like a host and a program, but only now and then.
	f.dropRare(head, 0.5, hostField, podField)
	return f
}

// cutContainer reads the prefixes that come before the time.
func cutContainer(text []byte, cells [][]byte) bool {
	name, rest, _ := cut(text, ' ')
	if pod, found := bytes.CutPrefix(name, []byte("[pod/")); found {
		cells[podField], _, _ = cut(pod, '/')
		cells[restField] = rest
		return true
	}
	rest, found := bytes.CutPrefix(bytes.TrimLeft(rest, " "), []byte("| "))
	if !found || !isHostName(name) {
		return false
	}
	cells[hostField], cells[restField] = name, rest
	return true
}

// cutOrigin reads what follows a time at the start of a line. Only a bracket
// or syslog's <priority> may stand before it.
func cutOrigin(before, after []byte, cells [][]byte) {
	if len(before) > 1 && (before[0] != '<' || len(before) > len("<191>1 ")) {
		return
	}
	after = bytes.TrimLeft(after, "]:,;| \t")
	host, afterHost, _ := cut(after, ' ')
	tag, message, _ := cut(afterHost, ' ')
	switch {
	case bytes.HasSuffix(before, []byte(">1 ")): // RFC 5424: host program pid id [data] message
		message = cutWords(message, make([][]byte, 2))
		if rest, none := bytes.CutPrefix(message, []byte("-")); none {
			message = rest
		} else {
			_, message, _ = bytes.Cut(message, []byte("] "))
		}
	case string(host) == "stdout" || string(host) == "stderr":
		host, tag = nil, nil
	case bytes.HasSuffix(host, []byte(":")) && isHostName(programOf(host)): // a local syslog has no host
		host, tag, message = nil, host, afterHost
	case !bytes.HasSuffix(tag, []byte(":")) || !isHostName(host):
		host, tag, message = nil, nil, fromObject(after)
	}
	cells[hostField], cells[programField], cells[restField] = host, programOf(tag), message
}

// programOf reads "program[pid]:".
func programOf(tag []byte) []byte {
	program, _, _ := cut(bytes.TrimSuffix(tag, []byte(":")), '[')
	return program
}

// fromObject drops the words before a JSON object that ends a line, as Caddy and
// other users of the zap logger write them to a terminal.
func fromObject(text []byte) []byte {
	brace := bytes.IndexByte(text, '{')
	if brace < 1 || text[brace-1] > ' ' || text[len(text)-1] != '}' || keyLength(text) > 0 {
		return text
	}
	if isDigit(text[0]) && bytes.Count(text[:brace], []byte(":")) > 1 { // the program's own time, for the next envelope
		return text
	}
	return text[brace:]
}

var levels = strings.Fields("trace debug info notice warn warning error fatal trc dbg inf wrn err")

// isHostName tells syslog from a program's own "time LEVEL module: message".
func isHostName(word []byte) bool {
	return len(word) > 0 && !bytes.ContainsAny(word, "[]{}=\"|\t") &&
		!slices.ContainsFunc(levels, func(level string) bool { return bytes.EqualFold(word, []byte(level)) })
}
