package logs

import (
	"bytes"
	"strings"

	"github.com/stagger/stagger/cmd/stagger/internal/series"
	"github.com/stagger/stagger/cmd/stagger/internal/tables"
)

// fewestClients is the size of the smallest herd. A field with fewer values
// more likely names the servers.
const fewestClients = 5

// usualClient prefers to an address a pod's name, which lasts longer and says
// more, or the forwarded address if the plain one seems a load balancer's.
func (l *layout) usualClient() int {
	client := l.namedClient()
	if client < 0 {
		return l.guessClient()
	}
	if l.format.freeText && l.format.isInner(client) && l.clients(client) < fewestClients {
		if member := l.memberBeside(client); member >= 0 {
			return member
		}
	}
	holdsAddress := func(cell []byte) bool { return isAddress(clientName(cell)) }
	if !l.mostly(client, holdsAddress) {
		return client
	}
	addresses := l.clients(client)
	if pod := l.filled(podNames); pod >= 0 && l.clients(pod) >= max(2, addresses*9/10) {
		return pod
	}
	if forwarded := l.filled(forwardedNames); forwarded >= 0 && l.mostly(forwarded, holdsAddress) && l.clients(forwarded) > 2*addresses {
		return forwarded
	}
	return client
}

// namedClient prefers a caller that the program names to the machine that
// logged the line.
func (l *layout) namedClient() int {
	callers := l.format.callers()
	switch {
	case callers == nil || l.format.outerFields == 0:
		return l.filled(clientNames)
	case l.format.freeText:
		// A key may belong to one kind of message, where all kinds have the address.
		return l.likeliest(callers, 0.9)
	}
	return l.likeliest(callers, 0.5)
}

// memberBeside returns a field that names the clients better than one with only a
// few values does, or -1. For example, many hosts may each log "connected to
// 10.0.0.1": the load then comes from the hosts, and the address is the server's.
func (l *layout) memberBeside(few int) int {
	for _, other := range []int{l.filled(memberNames), l.guessClient()} {
		if other >= 0 && (l.clients(other) > 2*l.clients(few) || len(l.cells(other)) > 2*len(l.cells(few))) {
			return other
		}
	}
	return -1
}

// guessClient looks, among fields of unknown names, for one whose values recur
// and look like serial numbers or addresses.
func (l *layout) guessClient() int {
	looksLikeName := func(cell []byte) bool {
		return bytes.ContainsAny(cell, "0123456789") && !bytes.ContainsAny(cell, " /,;|\t") && !series.IsValue(cell) && !isSourceLine(cell)
	}
	best, most := -1, 1
	for i, name := range l.format.fields {
		if !l.format.named || name == "" || i == l.path || i == l.agent || l.holdsTime(i) || strings.Contains(tables.Fold(name), "version") || !l.mostly(i, looksLikeName) {
			continue
		}
		if clients := l.clients(i); clients > most && 10*clients <= 9*len(l.cells(i)) {
			best, most = i, clients
		}
	}
	return best
}
