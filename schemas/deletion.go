package schemas

// Databases and change feeds have many ways to say that a row is gone. Ignored
// like other unknown keys, each would make the deletion count as the thing itself.

// A sign is how a key's value can ask for a deletion.
type sign uint8

const (
	noSign   sign = iota
	whenSet       // is_deleted, voided_at
	whenWord      // op, status
)

// deletionSign takes a name in any letter case, with any separators.
func deletionSign[S string | []byte](name S) sign {
	word := string(appendLetters(make([]byte, 0, maxLetters), name))
	switch word {
	case "op", "optype", "operation", "action", "metadataaction", "status", "state", "recordstatus", "changetype":
		return whenWord
	case "delflag", "delind", "isdel":
		return whenSet
	}
	for _, stem := range deletionStems {
		for _, prefix := range deletionPrefixes {
			end := len(prefix) + len(stem)
			if len(word) < end || word[:len(prefix)] != prefix || word[len(prefix):end] != stem {
				continue
			}
			switch word[end:] {
			case "", "at", "on", "date", "time", "datetime", "timestamp", "dt", "dttm", "ts", "utc", "flag", "ind", "yn":
				return whenSet
			}
		}
	}
	return noSign
}

// The last three are how Fivetran, Airbyte and Stitch mark their own columns.
var deletionPrefixes = []string{"", "is", "date", "row", "record", "fivetran", "abcdc", "sdc"}

var deletionStems = []string{
	"delete", "deleted", "deletion", "softdeleted", "remove", "removed", "void", "voided", "retract", "retracted",
	"withdraw", "withdrawn", "cancelled", "canceled", "tombstone", "enteredinerror",
}

// DeletionKey reports whether a key or a column, such as is_deleted or
// voided_at, is there only to say that its row was deleted.
func DeletionKey(name string) bool { return deletionSign(name) == whenSet }

// AsksForDeletion reports whether a key and its value say that their row was
// deleted: a [DeletionKey] that is set, or the likes of "op": "d".
func AsksForDeletion(name, value string) bool {
	switch deletionSign(name) {
	case whenSet:
		_, unset := match(value, "", "false", "f", "no", "n")
		return value == "-1" || !unset && !IsFiller(value) // -1 is true in Microsoft Access
	case whenWord:
		_, isDeletion := match(value, "d", "delete", "deleted", "remove", "removed", "void", "voided",
			"retracted", "withdrawn", "entered-in-error", "entered in error")
		return isDeletion
	}
	return false
}

func errDeletion() error {
	return refuse(CauseInvalid, `a key asks for a deletion in a way that this event does not have: `+
		`take back evidence, an alias, a record, an access or an audit command with "withdrawn": true`)
}
