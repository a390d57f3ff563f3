package schemas

import "strings"

var (
	keyEscaper   = strings.NewReplacer("%", "%25", "/", "%2F")
	keyUnescaper = strings.NewReplacer("%25", "%", "%2F", "/")
)

// JoinKey makes a Kafka key of two ids. Slashes and percent signs in the first
// are escaped, so that no two pairs share a key.
func JoinKey(first, second string) string {
	if strings.Contains(first, "/") || strings.Contains(first, "%") {
		first = keyEscaper.Replace(first)
	}
	return first + "/" + second
}

// SplitKey undoes [JoinKey].
func SplitKey(key string) (first, second string, ok bool) {
	first, second, ok = strings.Cut(key, "/")
	if strings.Contains(first, "%") {
		first = keyUnescaper.Replace(first)
	}
	return first, second, ok
}
