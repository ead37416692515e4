package redis

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"

	goredis "github.com/redis/go-redis/v9"
)

const checkScript = `redis.call('TIME') redis.call('SET', KEYS[1], 1, 'PX', 1) return redis.call('PUBLISH', ARGV[1], '')`

// check does one of each kind of thing that replicas need. A server that can do
// none of them may still answer PING. The two keys are in different slots of a
// cluster.
func (c *Conn) check(ctx context.Context, client *goredis.Client) error {
	if err := client.Eval(ctx, checkScript, []string{c.Key("check:{a}"), c.Key("check:{b}")}, c.Key("check")).Err(); err != nil {
		return err
	}
	subscription := client.Subscribe(ctx, c.Key("check"))
	defer subscription.Close()
	_, err := subscription.Receive(ctx)
	return err
}

// refused reports whether err is an answer from Redis, not the lack of one.
func refused(err error) bool { return errors.As(err, new(goredis.Error)) }

// unavailable reports whether Redis has refused because of a state that will
// pass. Scripts wrap these words in an error of their own.
func unavailable(err error) bool {
	return mentions(err, "LOADING", "READONLY", "OOM ", "MISCONF", "MASTERDOWN", "NOREPLICAS", "BUSY ", "max number of clients")
}

func misconfigured(err error) bool {
	return refused(err) && !unavailable(err) || errors.As(err, new(*tls.CertificateVerificationError))
}

func mentions(err error, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(err.Error(), word) })
}

// explain adds the way out to the error of a check.
func explain(err error) error {
	switch {
	case mentions(err, "CROSSSLOT", "CLUSTERDOWN", "MOVED", "cluster mode"):
		return fmt.Errorf("it is a cluster, and replicas need one plain Redis or Valkey: %w", err)
	case mentions(err, "NOPERM", "permission", "ACL", "can't ", "unknown command"):
		return fmt.Errorf("its user must be allowed scripts, and the keys and channels under the store's prefix: %w", err)
	}
	return err
}
