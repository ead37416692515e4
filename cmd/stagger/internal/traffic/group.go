package traffic

import (
	"bytes"
	"net/netip"
)

// WorkloadOf returns the workload of a pod or host, or "" if it has none.
func WorkloadOf(name string) string { return string(workloadOf([]byte(name))) }

// workloadOf returns a name without what tells one replica from another:
//
//	checkout-7d9f8b6c5d-x2x4z   a Deployment's pod
//	backup-29977920-lsl88       a CronJob's
//	agent-x2x4z                 a DaemonSet's
//	db-3, db03, db-3.example.com
//
// An address belongs to no workload, and nor does a URL or a list of labels.
func workloadOf(name []byte) []byte {
	if len(name) == 0 || isAddress(name) || bytes.IndexByte(name, '=') >= 0 || bytes.IndexByte(name, '/') >= 0 {
		return nil
	}
	if host, _, dotted := bytes.Cut(name, []byte(".")); dotted && bytes.ContainsAny(host, digits) {
		name = host
	}
	if owner, suffix := cutLastPart(name); len(suffix) == len("x2x4z") {
		if workload, revision := cutLastPart(owner); isRevision(revision) {
			return workload
		}
		if isRandom(suffix) {
			return owner
		}
	}
	if rest, suffix := cutLastPart(name); isID(suffix) && !isDigits(suffix) {
		name = rest
	}
	if isID(name) {
		return nil
	}
	return bytes.TrimRight(name, digits+"-_")
}

const digits = "0123456789"

func isAddress(name []byte) bool {
	if name[0]-'0' > 9 && bytes.IndexByte(name, ':') < 0 {
		return false // spares the allocation of an error
	}
	_, err := netip.ParseAddr(string(name))
	return err == nil
}

// cutLastPart splits a name at its last dash. A name of one part has no suffix.
func cutLastPart(name []byte) (rest, suffix []byte) {
	if dash := bytes.LastIndexByte(name, '-'); dash > 0 {
		return name[:dash], name[dash+1:]
	}
	return name, nil
}

func isDigits(text []byte) bool { return len(bytes.TrimLeft(text, digits)) == 0 }

// isRandom reports whether text could be made up by Kubernetes, which leaves
// out the vowels so that it spells no words.
func isRandom(text []byte) bool {
	return len(bytes.TrimLeft(text, "bcdfghjklmnpqrstvwxz"+digits)) == 0
}

// isRevision reports whether text is the hash of a pod's template, or the
// minute of a CronJob's run.
func isRevision(text []byte) bool {
	return 8 <= len(text) && len(text) <= 10 && (isRandom(text) || bytes.ContainsAny(text, digits))
}

// isID reports whether text is a number, or a long hexadecimal one such as a
// hash, UUID or MAC address.
func isID(text []byte) bool {
	letters := false
	for _, c := range text {
		switch {
		case c-'0' <= 9:
		case c|0x20-'a' < 6 || c == '-' || c == ':':
			letters = true
		default:
			return false
		}
	}
	return len(text) > 0 && (!letters || len(text) >= 6 && bytes.ContainsAny(text, digits))
}

// appendRoute appends the path of a request's target, with * for each ID. It
// drops the query, which may hold keys and differs between members.
func appendRoute(route, target []byte) []byte {
	if len(target) > 0 && target[0] != '/' {
		target, _, _ = bytes.Cut(target, []byte("?"))
		if _, rest, absolute := bytes.Cut(target, []byte("://")); absolute {
			_, target, _ = bytes.Cut(rest, []byte("/"))
			route = append(route, '/')
		}
	}
	for start, end := 0, 0; ; start = end + 1 {
		for end = start; end < len(target) && target[end] != '/' && target[end] != '?'; {
			end++
		}
		if isID(target[start:end]) {
			route = append(route, '*')
		} else {
			route = append(route, target[start:end]...)
		}
		if end == len(target) || target[end] == '?' {
			return route
		}
		route = append(route, '/')
	}
}
