package gate

import (
	"context"
	_ "embed" // for the script
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/stagger/stagger/proxy/internal/redis"
)

// probeLease is how long a replica that dies while probing holds up the rest.
// If a probe takes longer, each other replica may send one too.
const probeLease = 3 * time.Second

//go:embed pause.lua
var pauseSource string

// redisPauses keeps each pause both here and in Redis and obeys the stricter,
// so losing Redis loses no pause that this replica knew of.
type redisPauses struct {
	own    Pauses
	link   *redis.Conn
	name   string
	script *goredis.Script
}

// NewRedisPauses returns pauses that all replicas with the same name share.
func NewRedisPauses(l *redis.Conn, name string) Pauses {
	return &redisPauses{NewMemoryPauses(), l, name, goredis.NewScript(pauseSource)}
}

// run applies a step of pause.lua, and returns the pause as it was before.
func (r *redisPauses) run(credential, step string, length time.Duration, strikes int) (Pause, error) {
	var reply []int64
	err := r.link.Do(func(ctx context.Context, c *goredis.Client) (err error) {
		keys := []string{r.link.Key("pause:" + r.name + ":" + credential)}
		reply, err = r.script.Run(ctx, c, keys, step, millis(length), strikes, millis(pauseMemory)).Int64Slice()
		return err
	})
	if err != nil {
		return Pause{}, err
	}
	return Pause{time.Duration(reply[0]) * time.Millisecond, int(reply[1]), reply[2] == 1}, nil
}

func (r *redisPauses) Get(credential string) Pause {
	own := r.own.Get(credential)
	if own.Left > 0 || own.Probing {
		return own
	}
	shared, err := r.run(credential, "get", 0, 0)
	switch {
	case err != nil:
		return own
	case shared.Left > 0:
		r.own.Extend(credential, shared.Left, shared.Strikes)
	case shared.Strikes == 0 && own.Strikes > 0:
		// Another replica's probe has lifted it.
		if r.own.ClaimProbe(credential) {
			r.own.EndProbe(credential, true)
		}
	}
	return shared
}

func (r *redisPauses) Extend(credential string, length time.Duration, strikes int) {
	r.own.Extend(credential, length, strikes)
	_, _ = r.run(credential, "extend", length, strikes)
}

func (r *redisPauses) ClaimProbe(credential string) bool {
	if !r.own.ClaimProbe(credential) {
		return false
	}
	if before, _ := r.run(credential, "claim", probeLease, 0); before.Left > 0 || before.Probing {
		r.own.EndProbe(credential, false)
		return false
	}
	return true
}

func (r *redisPauses) EndProbe(credential string, answered bool) {
	step := "unclaim"
	if answered {
		step = "lift"
	}
	_, _ = r.run(credential, step, 0, 0)
	r.own.EndProbe(credential, answered)
}
