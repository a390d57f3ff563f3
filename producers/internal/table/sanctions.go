package table

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/credence-health/credence/schemas"
)

// A board's export has cases and sanctions in one column. How severe an action is, is for
// the word table to say. Whether it leaves a doctor a licence is a fact, and its words tell.

var (
	// noDecision matches what only asks for a sanction, refuses to lift one, or is about another permit.
	noDecision = regexp.MustCompile(`\b(denied|denial|applica\w+|propos\w+|request\w*|intent|pending|hearing|not|no|dea|unrestricted)\b`)
	lifting    = regexp.MustCompile(`\b(lifted|terminat\w+|complet\w+|ended|expired|removed|released|vacated|rescinded|overturned|reversed|set aside|dismissed|withdrawn)\b`)
	restoring  = regexp.MustCompile(`reinstat|restor`)
	stayed     = regexp.MustCompile(`\bstay(ed)?\b`)
	term       = regexp.MustCompile(`\b(\d{1,3})[ -](day|week|month|year)s?\b`)

	// The gravest comes first. Each has the status that lifts it.
	penalties = []struct {
		words           *regexp.Regexp
		status, lifting schemas.SanctionStatus
	}{
		{regexp.MustCompile(`revo(ked|cation)|struck off`), schemas.Revoked, schemas.Reinstated},
		{regexp.MustCompile(`surrender`), schemas.Surrendered, schemas.Reinstated},
		{regexp.MustCompile(`suspen(ded|sion)`), schemas.Suspended, schemas.Unsuspended},
		{regexp.MustCompile(`probation|restrict|limitation`), schemas.Restricted, schemas.Unrestricted},
	}
)

// statusesOf returns the sanctions that the words of a board's action impose or lift.
func statusesOf(action string) (statuses []schemas.SanctionStatus) {
	if noDecision.MatchString(action) || stepOf(action, "").inCase || strings.Contains(action, "petition") && !strings.Contains(action, "granted") {
		return nil
	}
	if restoring.MatchString(action) {
		statuses = append(statuses, schemas.Reinstated)
	}
	ends := lifting.MatchString(action)
	for _, p := range penalties {
		switch {
		case !p.words.MatchString(action):
		case ends && stayed.MatchString(action): // the stay is lifted, and so the penalty holds
			return []schemas.SanctionStatus{p.status}
		case ends:
			return append(statuses, p.lifting)
		case stayed.MatchString(action):
			return append(statuses, schemas.Restricted)
		case statuses == nil || p.status == schemas.Restricted: // not "reinstated after suspension"
			return append(statuses, p.status)
		}
	}
	return statuses
}

// statusesMeant is [statusesOf] for an action that has a meaning in the word table.
func statusesMeant(action, role, word string) []schemas.SanctionStatus {
	if status, err := schemas.ParseSanctionStatus(word); err == nil {
		return []schemas.SanctionStatus{status}
	}
	if role == roleCase || role == roleReport || word == wordSkip {
		return nil
	}
	return statusesOf(action)
}

// addBoardWords gives the commonest steps of a case their mildest meaning, unless they have one.
func (w Words) addBoardWords() {
	for word, actions := range map[string][]string{
		string(schemas.Low): {"accusation filed", "amended accusation filed"},
		wordWithdrawn:       {"dismissed", "accusation dismissed", "accusation withdrawn"},
	} {
		for _, action := range actions {
			if _, given := w[action]; !given {
				w[action] = meaning{word: word, step: stepOf(action, "")}
			}
		}
	}
}

// endOf returns when a penalty such as "30 days' suspension" ends, or zero if its words give no one term.
func endOf(action string, status schemas.SanctionStatus, start time.Time) time.Time {
	terms := term.FindAllStringSubmatch(action, 2)
	onProbation := strings.Contains(action, "probation")
	if len(terms) != 1 || status != schemas.Restricted && (status != schemas.Suspended || onProbation) {
		return time.Time{}
	}
	n, _ := strconv.Atoi(terms[0][1]) // up to three digits
	in := map[string]int{terms[0][2]: n}
	return start.AddDate(in["year"], in["month"], 7*in["week"]+in["day"])
}

// decide reports the sanctions in a row of a board's actions. It returns false
// if that is all there is to the row, since the word table gives it no severity.
func (b *builder) decide() (isReport bool) {
	action := foldWord(b.cells[keySeverity])
	m, mapped := b.Words[action]
	statuses := m.statuses
	if !mapped {
		statuses = statusesOf(action)
	}
	if statuses == nil {
		return true
	}
	for _, status := range statuses {
		if s := b.sanction(status); b.err == nil {
			if s.Until.IsZero() {
				s.Until = endOf(action, status, s.Time)
			}
			schemas.DropFillers(s)
			if _, err := schemas.ParseSanctionStatus(m.word); mapped && err != nil && s.Validate() != nil {
				break // the row's report has the same fault, and is refused for it
			}
			b.emit(b.line, s)
		}
	}
	_, notStatus := schemas.ParseSanctionStatus(m.word)
	return mapped && notStatus != nil
}

// sanction makes the id from what the row says, unless a table of sanctions has its own.
// In a board's export an id is that of a case, which may have several.
func (b *builder) sanction(status schemas.SanctionStatus) *schemas.Sanction {
	s := &schemas.Sanction{Status: status, Until: b.time(keyUntil, schemas.StartOfDay), Evidence: schemas.Evidence{
		Provider: b.id(keyProvider), Practitioner: b.id(keyPractitioner), Time: b.when(schemas.StartOfDay), Withdrawn: b.withdrawn,
	}}
	if b.layout.eventType == schemas.TypeSanction {
		s.ID, s.Recorded = b.id(keyID), b.recorded()
	}
	if s.ID != "" {
		s.Time = b.when(schemas.DayEdge(b.withdrawn))
	} else if status != "" {
		s.ID = string(status) + "-" + b.dayOf(s.Time)
	}
	return s
}

// dayOf returns the day as it was written, so that a corrected --timezone changes no id.
func (s *sheet) dayOf(t time.Time) string {
	if s.Location != nil {
		t = t.In(s.Location)
	}
	return t.Format(time.DateOnly)
}

// prepareExclusion reads a row of the OIG's List of Excluded Individuals and Entities, or of its monthly reinstatements.
func prepareExclusion(b *builder) {
	c := b.cells
	if c[keyPractitioner] == "" || schemas.IsFiller(c[keyPractitioner]) {
		b.skipped = "exclusion with no NPI"
		return
	}
	if c[keyBusiness] != "" && c[keySurname] == "" {
		c[keyProvider], c[keyPractitioner] = c[keyPractitioner], ""
	}
	c[keyStatus] = string(schemas.Excluded)
	// The reinstatement is the later version, even if an older list is loaded after it.
	if reinstated := b.time(keyUntil, schemas.StartOfDay); reinstated.Before(b.Now) {
		c[keyRecorded] = c[keyUntil]
	}
}
