package logs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stagger/stagger/cmd/stagger/internal/setting"
	"github.com/stagger/stagger/cmd/stagger/internal/tables"
)

// The usual names of fields, the likeliest first, as tables.Fold writes them.
const (
	startNames = "startutc starttime requestreceivedtimestamp requestcreationtime edgestarttimestamp requeststart startedat requestedat receivedat"
	timeNames  = "timestamp ts time datetime msec timeiso8601 timelocal eventtime realtimetimestamp " + startNames +
		" timegenerated createdat loggedat epoch unixtime when t date"

	// A field with one of callerNames makes a file a log. One of hostNames may
	// also label a series.
	callerNames = "deviceid device machineid machine clientip cip clienthost client clientid clientname " +
		"remoteaddr remoteip remoteaddress remotehost clientaddr clientaddress sourceip sourceips sourceipaddress srcip ipaddress ip " +
		"xforwardedfor httpxforwardedfor downstreamremoteaddress macaddress mac member caller peer remote addr address src"
	hostNames   = "hostname host node instance pod podname userid user source name id"
	clientNames = callerNames + " " + hostNames

	memberNames    = "hostname host machineid node pod podname userid user"
	podNames       = "sourcepod clientpod pod podname"
	forwardedNames = "xforwardedfor httpxforwardedfor forwarded"
	workloadNames  = "sourceworkload clientworkload workload sourceapp deployment"
	replicaNames   = "userusername " + podNames
	agentNames     = "useragent httpuseragent csuseragent requestuseragent clientrequestuseragent agent ua"
	pathNames      = "path csuristem uri requesturi requestpath clientrequesturi url requesturl endpoint route"
)

// usual returns the fields that have one of the listed names, likeliest first.
func usual(names []string, list string) (found []int) {
	spellings := spellingsOf(names)
	for want := range strings.FieldsSeq(list) {
		found = append(found, spellings[want]...)
	}
	return found
}

// named finds a field by its exact name, else whatever its case and
// punctuation, else by the last part of a nested name. It returns -1 for none.
func named(names []string, want string) int {
	if i := slices.Index(names, want); i >= 0 {
		return i
	}
	return first(spellingsOf(names)[tables.Fold(want)])
}

// spellingsOf lists the fields by their folded names, and after them those
// whose nested names end so.
func spellingsOf(names []string) map[string][]int {
	spellings := map[string][]int{}
	add := func(name string, field int) {
		if key := tables.Fold(name); key != "" {
			spellings[key] = append(spellings[key], field)
		}
	}
	for i, name := range names {
		add(name, i)
	}
	for i, name := range names {
		for depth, nested := 0, true; nested && depth < maxDepth; depth++ {
			if _, name, nested = strings.Cut(name, "."); nested {
				add(name, i)
			}
		}
	}
	return spellings
}

func first(fields []int) int {
	if len(fields) == 0 {
		return -1
	}
	return fields[0]
}

func looksLikeTime(name string) bool {
	key := tables.Fold(name)
	return strings.Contains(key, "time") || strings.Contains(key, "epoch") || strings.Contains(key, "unix") ||
		strings.HasPrefix(key, "ts") || strings.HasSuffix(key, "at")
}

// given returns the field that the user named in a setting.
func given(names []string, which setting.Name, name string) (int, error) {
	if i := named(names, name); i >= 0 {
		return i, nil
	}
	return -1, setting.Errorf("%s %q names no field; there are %s", which, name, listFields(names))
}

func listFields(names []string) string {
	const most = 40
	var quoted []string
	for i, name := range names {
		if name == "" || slices.Contains(names[:i], name) {
			continue
		}
		if len(quoted) == most {
			return strings.Join(quoted, ", ") + ", …"
		}
		quoted = append(quoted, fmt.Sprintf("%q", excerpt([]byte(name))))
	}
	return strings.Join(quoted, ", ")
}
