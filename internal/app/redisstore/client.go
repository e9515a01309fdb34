package redisstore

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"time"

	"github.com/redis/go-redis/v9"
)

// newClient reads an address in go-redis's syntax. With master_name it names Sentinels; else with
// addr or cluster=true, nodes of a Cluster; else one server. replicated is set for the first two.
//
// No client tries again by itself, so that a call fails fast.
func newClient(address string) (client redis.UniversalClient, replicated bool, err error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, false, errors.New("it is not a URL") // the error would quote the password
	}
	query := u.Query()
	for _, option := range []string{"read_only", "replica_only", "route_by_latency", "route_randomly"} {
		if query.Has(option) {
			return nil, false, fmt.Errorf("remove %s: a replica may not have a user's latest sign-in", option)
		}
	}
	switch {
	case query.Has("master_name"):
		opts, err := redis.ParseFailoverURL(address)
		if err != nil {
			return nil, false, err
		}
		opts.MaxRetries = -1
		opts.DialerRetries = 1
		opts.ContextTimeoutEnabled = true
		opts.Dialer = dialerForNodes(opts.TLSConfig)
		return redis.NewFailoverClient(opts), true, nil
	case query.Has("addr") || query.Get("cluster") == "true":
		query.Del("cluster")
		u.RawQuery = query.Encode()
		opts, err := redis.ParseClusterURL(u.String())
		if err != nil {
			return nil, false, err
		}
		opts.MaxRetries = -1
		opts.DialerRetries = 1
		opts.ContextTimeoutEnabled = true
		opts.ClusterStateReloadInterval = 5 * time.Second // how a primary that hangs, and refuses nothing, is left
		opts.Dialer = dialerForNodes(opts.TLSConfig)
		return redis.NewClusterClient(opts), true, nil
	}
	opts, err := redis.ParseURL(address)
	if err != nil {
		return nil, false, err
	}
	opts.MaxRetries = -1
	opts.DialerRetries = 1
	opts.ContextTimeoutEnabled = true
	return redis.NewClient(opts), false, nil
}

// dialerForNodes accepts a certificate for the name that a node is dialled at. go-redis accepts only one for the address's
// first host, which stays good, as managed services give it to all nodes. Without TLS the result is nil, for the usual dialer.
func dialerForNodes(first *tls.Config) func(ctx context.Context, network, address string) (net.Conn, error) {
	if first == nil {
		return nil
	}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: timeout}, Config: first}
		conn, err := dialer.DialContext(ctx, network, address)
		if _, otherName := errors.AsType[x509.HostnameError](err); !otherName {
			return conn, err
		}
		dialer.Config = first.Clone()
		dialer.Config.ServerName = "" // it is then taken from the address
		return dialer.DialContext(ctx, network, address)
	}
}
