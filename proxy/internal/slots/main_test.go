package slots_test

import (
	"testing"

	"github.com/redis/go-redis/v9/logging"
)

func TestMain(m *testing.M) {
	logging.Disable() // the Redis client would print a line for every failed dial
	m.Run()
}
