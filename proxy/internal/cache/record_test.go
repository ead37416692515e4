package cache

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"reflect"
	"runtime"
	"testing"
	"time"

	"github.com/stagger/stagger/proxy/internal/httpcache"
)

func TestMemoryIsBoundedInBytesOfHeap(t *testing.T) {
	const bound = 8 << 20
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.Gosched() // for the cleanups
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before, m := heap(), New(bound)
	defer m.Close()
	for i := range 50_000 {
		h := http.Header{"Date": {fmt.Sprint(time.Now())}, "Content-Length": {fmt.Sprint(i)}}
		l := dependencies{m.generations.of(Tag{1, byte(i), byte(i >> 8)}), m.generations.of(Tag{2})}
		c := &Copy{Entry: &httpcache.Entry{Header: h.Clone(), Body: make([]byte, 16)}}
		m.memory.put(address{Key{byte(i), byte(i >> 8)}, l}, c, time.Now().Add(time.Hour))
	}
	if used := heap() - before; used > bound*11/10 || used < bound/2 {
		t.Errorf("the store takes %d bytes, want about %d", used, bound)
	}
}

// version1 is an entry as the first release writes it to Redis.
const version1 = `
7bID0A3ZlfmKnAwCCgGKKjuoLbtus8E4OTx3I72Dp/EdTOUlRT/lGdlfrw/sOIjjz+jnPHx3QPM2bLX4UJ9Pk3n+3RwT7i9gInov
cAXLGww2fuUqhRqFiEir0aco0vdm3epvD+gmDNo8tqfWHmlSWlowALjEO4LYWd6ZeJyU2mXdSppaEnpqk7g8MKZtHy99YQwX9wCM
eH0lv8g/ESG4DeudkcZSg86Czf8OvOgj7/bFvU2298aQJSe/YAw+L2bc21oLKeaVzscXVE1WyAOZsd3qo38FUErnuPNTLr/0dPVi
/tmCDNv7GIWRm2TP+TrQdPvUtXh3ZjtU6rB0vuj1KTNtTiVLmucYPLyOw9AR/OBe+AuMYxk8NpGG+LQkEAocIQL+83D8eTSuR3Ib
xDh/EAD98gz7OY9IBlv6GaHVbRJEW3ngHzETo1Tg3PQmjolAP3OrpQKK4jPiPnuEdH4gMGuB8kCjhjz+P+tuRVkMhvqCeYflqeDh
gU5mLDouxwklhtezodYE96l3b0inN11jKw==`

func TestEntryOfVersion1Opens(t *testing.T) {
	at := time.Unix(2e9, 0).UTC()
	want := record{address: address{key: Key{1}}, Entry: &httpcache.Entry{
		Status: 200, Header: http.Header{"Etag": {"\xff"}}, Body: []byte("body"),
		Received: at, Born: at, Expires: at, Due: at, WhileRefreshing: 1, OnFailure: 2, Vary: []string{"A"}, Family: "f",
	}, Until: at}
	old, _ := base64.StdEncoding.DecodeString(version1)
	for _, sealed := range [][]byte{old, want.seal()} {
		if got, ok := unseal(want.address, sealed); !ok || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got.Entry, want.Entry)
		}
		if _, ok := unseal(address{key: Key{2}}, sealed); ok {
			t.Error("another key opens it")
		}
	}
}
