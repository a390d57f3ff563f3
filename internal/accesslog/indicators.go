package accesslog

import (
	"strings"

	"github.com/credence-health/credence/auditrec"
)

// An indicatorCache spares folding a name twice, and makes equal indicators one
// pointer. The zero value is empty.
type indicatorCache struct {
	plain     map[string]*auditrec.Indicator
	described map[[2]string]*auditrec.Indicator
	bytes     int
}

func (c *indicatorCache) get(written, description string) *auditrec.Indicator {
	var j *auditrec.Indicator
	if description == "" {
		j = c.plain[written]
	} else {
		j = c.described[[2]string{written, description}]
	}
	if j != nil {
		return j
	}
	if c.plain == nil {
		c.plain, c.described = map[string]*auditrec.Indicator{}, map[[2]string]*auditrec.Indicator{}
	}
	kept := strings.Clone(written)
	j = auditrec.NewIndicator(kept)
	if j.Description = strings.Clone(description); description == "" {
		c.plain[kept] = j
	} else {
		c.described[[2]string{kept, j.Description}] = j
	}
	c.bytes += 128 + 2*len(written) + len(description)
	return j
}

// emptied returns an empty map. One that has been large is slow to clear ever after.
func emptied[M ~map[K]V, K comparable, V any](m M) M {
	if m == nil || len(m) > 1024 {
		return M{}
	}
	clear(m)
	return m
}
