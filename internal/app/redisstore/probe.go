package redisstore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"
)

const (
	probeKey     = prefix + "probe:"
	clusterSlots = 16384
)

// ErrSetup marks an error that waiting will not mend.
var ErrSetup = errors.New("server.redis cannot be used")

// probe needs the rights that swap needs. Its message is not sealed, so the other bridges ignore it.
var probe = redis.NewScript(`
redis.call('SET', KEYS[1], '', 'PX', 1000)
redis.call('GET', KEYS[1])
redis.call('DEL', KEYS[1])
return redis.call('PUBLISH', ARGV[1], '')`)

// Probe reports whether Redis takes a write: on each primary, if it is a Cluster.
func (s *Store) Probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	keys, err := s.probeKeys(ctx)
	for _, key := range keys {
		if err == nil {
			err = probe.Run(ctx, s.client, []string{key}, channel).Err()
		}
	}
	return wrap(err)
}

// probeKeys returns a key on each primary. go-redis's ForEachMaster would also visit one that has failed and been replaced.
func (s *Store) probeKeys(ctx context.Context) ([]string, error) {
	cluster, ok := s.client.(*redis.ClusterClient)
	if !ok {
		return []string{probeKey}, nil
	}
	ranges, err := cluster.ClusterSlots(ctx).Result() //nolint:staticcheck // CLUSTER SHARDS needs Redis 7, and lists failed primaries
	if err != nil {
		return nil, err
	}
	primaries := map[string]bool{}
	keys := map[*redis.Client]string{}
	for _, slots := range ranges {
		primaries[slots.Nodes[0].ID] = true
	}
	for i := 0; len(keys) < max(len(primaries), 1) && i < clusterSlots; i++ {
		key := probeKey + strconv.Itoa(i)
		owner, err := cluster.MasterForKey(ctx, key)
		if err != nil {
			return nil, err
		}
		keys[owner] = key
	}
	return slices.Collect(maps.Values(keys)), nil
}

// Check is for the start. It wraps [ErrSetup] if Redis answers, and refuses something that the store needs.
func (s *Store) Check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*timeout)
	defer cancel()
	subscription := s.client.Subscribe(ctx, channel)
	defer func() { _ = subscription.Close() }()
	_, err := subscription.ReceiveTimeout(ctx, timeout)
	if err == nil && s.replicated {
		err = s.client.Info(ctx, "replication").Err()
	}
	if err = wrap(err); err == nil {
		err = s.Probe(ctx)
	}
	switch _, moved := redis.IsMovedError(err); {
	case redis.IsAuthError(err):
		return fmt.Errorf("%w: check its user and password: %w", ErrSetup, err)
	case redis.IsPermissionError(err) || redis.HasErrorPrefix(err, "The user executing the script"): // Redis's words inside a script
		return fmt.Errorf("%w: its user needs the keys ~%s*, the channel &%s, scripts, PUBLISH and SUBSCRIBE, "+
			"and with Sentinel or Cluster, INFO: %w", ErrSetup, prefix, channel, err)
	case !s.replicated && (moved || err == nil && s.isClusterNode(ctx)):
		return fmt.Errorf("%w: it is a node of a Cluster, so add ?cluster=true to its address", ErrSetup)
	}
	return err
}

// isClusterNode asks, as the probe may have been lucky with its key. A Cluster of one primary works as it is.
func (s *Store) isClusterNode(ctx context.Context) bool {
	return len(s.client.ClusterSlots(ctx).Val()) > 1
}
