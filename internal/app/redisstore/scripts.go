package redisstore

import (
	"strings"

	"github.com/redis/go-redis/v9"
)

// Redis copies writes to its replicas late, so a failover could bring back a consent that was
// spent. A value that may be used only once therefore has a second key, which names the history
// of the primary that took it. On any other primary the value is gone, and the user is asked again.
const dropIfFailedOver = `
local primary
if KEYS[2] then
  local info = redis.pcall('INFO', 'replication')
  primary = type(info) == 'string' and string.match(info, 'master_replid:(%x+)') or ''
  if (redis.call('GET', KEYS[2]) or primary) ~= primary then redis.call('DEL', KEYS[1], KEYS[2]) end
end`

// getOnce is GET for a value that may be used only once.
var getOnce = redis.NewScript(dropIfFailedOver + `
return redis.call('GET', KEYS[1])`)

// swap sets a key only if it still holds what was read, and tells the other bridges. It publishes
// first, so that a refusal changes nothing. A Cluster client may send it twice, and finds its own value.
var swap = redis.NewScript(dropIfFailedOver + `
local old, new, ttl = ARGV[1], ARGV[2], ARGV[3]
local current = redis.call('GET', KEYS[1]) or ''
if current ~= old then return (new ~= '' and current == new) and 1 or 0 end
redis.call('PUBLISH', ARGV[4], ARGV[5])
for i, value in ipairs({new, primary}) do
  if new == '' then redis.call('DEL', KEYS[i])
  elseif ttl == '0' then redis.call('SET', KEYS[i], value)
  else redis.call('SET', KEYS[i], value, 'PX', ttl) end
end
return 1`)

// names returns a key's name in Redis and, for a value that may be used only once, the name of its
// second key. The braces put that one on the same node of a Cluster.
func (s *Store) names(key string) []string {
	name := s.name(key)
	if strings.HasPrefix(key, "consent/") || strings.HasPrefix(key, "once/") {
		return []string{name, prefix + "primary:{" + name + "}"}
	}
	return []string{name}
}
