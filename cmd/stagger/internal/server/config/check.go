package config

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/stagger/stagger/proxy"
)

// Check returns the first fault in the settings, or nil. It looks at what
// package proxy cannot know, and leaves the rest to that.
func (c *Config) Check() *proxy.ConfigError {
	var k checker
	k.address("listen", c.Listen)
	if c.Admin != "" {
		k.address("admin", c.Admin)
	}
	k.require(c.TLSKey == "" || c.TLSCert != "", "tls_key", "needs a certificate too")
	k.require(c.TLSCert == "" || c.TLSKey != "", "tls_cert", "needs its key too")
	k.require(c.StorePrefix != "", "store_prefix", "is empty")

	k.notZero("cache_size", c.CacheSize != 0)
	k.notZero("max_answer", c.MaxAnswer != 0)
	k.notZero("max_devices", c.MaxDevices != 0)
	k.notZero("replicas", c.Replicas != 0)
	for _, name := range slices.Sorted(maps.Keys(c.Upstreams)) {
		u := c.Upstreams[name]
		k.notZero("upstreams."+name+".concurrency", u.Concurrency == nil || *u.Concurrency != 0)
		k.notZero("upstreams."+name+".timeout", u.Timeout != 0)
		k.notZero("upstreams."+name+".pause", u.Pause != 0)
	}
	for i, r := range c.Routes {
		at := fmt.Sprintf("routes[%d]", i)
		k.require(r.Path != "", at+".path", "is empty; write / for every path")
		k.notZero(at+".weight", r.Weight != 0)
		if r.TokenEnv != "" {
			k.secret(at+".token_env", r.TokenEnv)
		}
		if r.Key != nil {
			k.require(r.Key.Env != "", at+".key", "needs env, the name of the variable that holds the key")
			k.secret(at+".key.env", r.Key.Env)
		}
	}
	if k.fault == nil {
		k.fault, _ = errors.AsType[*proxy.ConfigError](c.Proxy().Check())
	}
	return k.fault
}

// A checker keeps the first fault.
type checker struct{ fault *proxy.ConfigError }

func (k *checker) require(ok bool, path, problem string, args ...any) {
	if !ok && k.fault == nil {
		k.fault = &proxy.ConfigError{Path: path, Problem: fmt.Sprintf(problem, args...)}
	}
}

// notZero refuses a zero that package proxy would take for its default.
func (k *checker) notZero(at string, ok bool) { k.require(ok, at, "is 0; use more, or leave it out") }

func (k *checker) address(at, address string) {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = net.LookupPort("tcp", port)
	}
	k.require(err == nil, at, "is %q; write a host and a port, like 127.0.0.1:8080", address)
}

func (k *checker) secret(at, variable string) {
	// Someone may have written the secret itself in place of its variable.
	name := variable
	if variable != strings.ToUpper(variable) {
		name = "a variable"
	}
	k.require(secret(variable) != "", at, "names %s, which is not set in the environment", name)
	// Package proxy would refuse this too, but name a setting that the file does not have.
	k.require(!strings.ContainsFunc(secret(variable), unicode.IsControl), at, "names %s, which holds a control character", name)
}

// secret returns the value of a variable, without the newline that a secret
// often brings from its file.
func secret(variable string) string { return strings.TrimSpace(os.Getenv(variable)) }
