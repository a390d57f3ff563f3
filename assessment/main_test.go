package assessment

import (
	"testing"

	"github.com/credence-health/credence/internal/rapidseed"
)

func TestMain(m *testing.M) { rapidseed.Main(m) }
