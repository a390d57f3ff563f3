package schemas

import (
	"strconv"
	"strings"
)

// The functions here read the contract's fixed words in any letter case and
// with any white space around them. Their errors are [*InvalidError].

// ParseType reads the type of an event other than a FHIR resource.
func ParseType(s string) (Type, error) {
	if t, ok := match(s, TypeRating, TypeExperience, TypeReport, TypeAccess, TypeRecord,
		TypeSanction, TypeConfirmation, TypeAlias, TypeAuditCommand, TypeRecommendationRequest,
		TypeStaff, TypeEncounter, TypeRelationship, TypeWatch); ok {
		return t, nil
	}
	return "", refuse(CauseUnknownType,
		`"type" must be experience, rating, report, sanction, alias, record, confirmation, access, staff, encounter, relationship, watch, `+
			`audit_command or recommendation_request`)
}

// ParseKind reads a kind of agent.
func ParseKind(s string) (Kind, error) {
	if k, ok := match(s, Provider, Practitioner); ok {
		return k, nil
	}
	return "", errKind()
}

// PatientKind is the kind of an [Alias] that joins a patient's ids. No agent has it.
const PatientKind Kind = "patient"

// ParseAliasKind reads the kind of an alias.
func ParseAliasKind(s string) (Kind, error) {
	if k, ok := match(s, Provider, Practitioner, PatientKind, MergedPatientKind); ok {
		return k, nil
	}
	return "", errAliasKind()
}

// ParseOutcome reads an experience's outcome.
func ParseOutcome(s string) (Outcome, error) {
	if o, ok := match(s, Good, Bad); ok {
		return o, nil
	}
	return "", errOutcome()
}

// ParseSeverity reads a report's severity.
func ParseSeverity(s string) (Severity, error) {
	if v, ok := match(s, Extreme, High, Medium, Low, None); ok {
		return v, nil
	}
	return "", errSeverity()
}

// ParseAction reads an access's action, also in the words that logs commonly use.
func ParseAction(s string) (Action, error) {
	for _, a := range actionWords {
		if _, ok := match(s, a.words...); ok {
			return a.action, nil
		}
	}
	return "", errAction()
}

// The single letters are the codes of DICOM and FHIR.
var actionWords = [...]struct {
	action Action
	words  []string
}{
	{ActionRead, []string{
		"read", "view", "viewed", "open", "opened", "access", "accessed", "select", "get", "display",
		"print", "printed", "download", "downloaded", "execute", "r", "e",
	}},
	{ActionSearch, []string{"search", "searched", "query", "queried", "lookup"}},
	{ActionDisclose, []string{"disclose", "disclosed", "disclosure", "export", "exported", "transmit"}},
	{ActionWrite, []string{
		"write", "create", "created", "insert", "add", "added", "update", "updated", "modify", "modified",
		"edit", "edited", "put", "patch", "c", "u",
	}},
	{ActionDelete, []string{"delete", "remove", "d"}},
}

// ParseLevel reads a rating's level: a number from 1 to 5, or the word for one.
func ParseLevel(s string) (float64, error) {
	s = strings.TrimSpace(s)
	if len(s) == 1 && '1' <= s[0] && s[0] <= '5' {
		return float64(s[0] - '0'), nil
	}
	for i, word := range [...]string{"bad", "mediocre", "average", "good", "excellent"} {
		if sameWord(s, word) {
			return float64(i + 1), nil
		}
	}
	if level, err := strconv.ParseFloat(s, 64); err == nil && isLevel(level) {
		return level, nil
	}
	return 0, errLevel()
}

// ParseLimit reads how many recommendations a request asks for.
func ParseLimit(s string) (int, error) {
	// Some writers have no integers, and send 5 as 5.0.
	n, err := strconv.ParseFloat(strings.TrimSpace(s), 64)
	if err == nil && 1 <= n && n <= MaxRecommendations && n == float64(int(n)) {
		return int(n), nil
	}
	return 0, errLimit()
}

// ParseFlag reads the value of a key such as "withdrawn": true or 1, false or 0.
func ParseFlag(key, s string) (bool, error) {
	if word, ok := match(s, "true", "false", "1", "0"); ok {
		return word == "true" || word == "1", nil
	}
	return false, refuse(CauseInvalid, "%q must be true or false", key)
}

func match[W ~string](s string, words ...W) (W, bool) {
	s = strings.TrimSpace(s)
	for _, word := range words {
		if sameWord(s, string(word)) {
			return word, true
		}
	}
	return "", false
}

// sameWord compares s with an ASCII word. Equal lengths keep out the letters
// that only fold to ASCII, such as the Kelvin sign.
func sameWord(s, word string) bool {
	return len(s) == len(word) && (s == word || strings.EqualFold(s, word))
}

// maxLetters is more than any name or word that is known by its letters has.
const maxLetters = 32

// appendLetters appends a text's ASCII letters in lower case, as far as dst has
// room. That makes is_deleted, isDeleted and "Is Deleted" one name.
func appendLetters[S string | []byte](dst []byte, text S) []byte {
	for i := 0; i < len(text) && len(dst) < cap(dst); i++ {
		if c := text[i] | 0x20; 'a' <= c && c <= 'z' {
			dst = append(dst, c)
		}
	}
	return dst
}

func isLevel(level float64) bool { return 1 <= level && level <= 5 }

func errKind() error { return refuse(CauseInvalid, `"kind" must be provider or practitioner`) }

func errAliasKind() error {
	return refuse(CauseInvalid, `"kind" must be provider or practitioner, or patient`)
}

func errOutcome() error { return refuse(CauseInvalid, `"outcome" must be good or bad`) }

func errAction() error {
	return refuse(CauseInvalid, `"action" must be read, search, disclose, write or delete`)
}

func errSeverity() error {
	return refuse(CauseInvalid, `"severity" must be extreme, high, medium, low or none`)
}

func errLevel() error {
	return refuse(CauseInvalid, `"level" must be a number from 1 to 5, or bad, mediocre, average, good or excellent`)
}
