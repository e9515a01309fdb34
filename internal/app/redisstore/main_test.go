package redisstore_test

import (
	"testing"

	"github.com/aura-mcp/aura-mcp/internal/testkit"
)

func TestMain(m *testing.M) { testkit.MainWithRedis(m) }
