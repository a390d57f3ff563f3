package table

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/credence-health/credence/schemas"
)

// A step is the part that one of a medical board's actions plays. A case opens
// with an accusation or a petition, may be amended, and may be withdrawn. Each
// sanction stands alone.
type step struct {
	action   string // as folded
	role     string // as the word table gives it, if it does
	inCase   bool
	caseName string // empty for an accusation's
	pleading bool   // opens a case by its own words, and is no accusation
	// amendment counts from 1, and is 0 for the action that opens a case.
	amendment int
	// undoes has the actions that a withdrawal may take back, where its own words
	// do not settle which case it ends.
	undoes []string
}

// What a meaning may start with, before a colon, to overrule the patterns below.
const (
	roleCase     = "case"
	roleSanction = "sanction"
	roleReport   = "report" // like a sanction, but it leaves the licence alone
)

var (
	accusation = regexp.MustCompile(`accusation|allegation|complaint|charges|^(\w+ )?amend(ed|ment)( filed)?$`)
	// pleading names the other ways in which a board opens a case.
	pleading = regexp.MustCompile(`petition|statement of issues|show cause|notice of hearing`)
	// notPleading matches a decision on one, and a doctor's own petition.
	notPleading = regexp.MustCompile(`granted|denied|upheld|sustained|reinstat|terminat|modif|penalty`)

	ordinals = []string{"first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth"}
	// procedural words do not say what an action is about.
	procedural = []string{"withdrawn", "withdrawal", "dismissed", "dismissal", "vacated", "rescinded", "overturned", "reversed", "dropped", "set", "aside", "of", "to", "the"}
)

func stepOf(action, role string) step {
	s := step{action: action, role: role}
	switch {
	case role != "":
		s.inCase = role == roleCase
	case accusation.MatchString(action):
		s.inCase = true
	case !notPleading.MatchString(action):
		s.caseName = pleading.FindString(action)
		s.inCase, s.pleading = s.caseName != "", s.caseName != ""
	}
	if strings.Contains(action, "amend") || strings.Contains(action, "supplement") {
		s.amendment = 1
		for _, word := range wordsOf(action) {
			if n := slices.Index(ordinals, word) + 1; n > 0 {
				s.amendment = n
			} else if len(word) == len("2nd") && isDigit(word[0]) && !isDigit(word[1]) {
				s.amendment = int(word[0] - '0')
			}
		}
	}
	return s
}

func wordsOf(action string) []string {
	return strings.FieldsFunc(action, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// linkCases works out, from the whole table, what each withdrawal is about.
func (w Words) linkCases() {
	actions := slices.Sorted(maps.Keys(w))
	// "case:" puts a pleading in the accusation's case, and so the rest of its kind.
	for _, action := range actions {
		if name := pleading.FindString(action); name != "" && w[action].step.role == roleCase {
			for other, m := range w {
				if m.step.caseName == name {
					m.step.caseName = ""
					w[other] = m
				}
			}
		}
	}
	graded := slices.DeleteFunc(slices.Clone(actions), func(action string) bool {
		_, err := schemas.ParseSeverity(w[action].word)
		return err != nil || w[action].step.role == roleSanction || w[action].step.role == roleReport
	})
	if _, ok := w[wordWithdrawn]; !ok && len(graded) > 0 {
		w[wordWithdrawn] = meaning{word: wordWithdrawn, step: step{action: wordWithdrawn}}
	}
	for action, m := range w {
		switch {
		case m.word != wordWithdrawn:
		case !m.step.inCase:
			m.step.undoes = w.undoneBy(action, graded)
		case m.step.caseName != "": // which may have been opened by "Accusation and Petition"
			m.step.undoes = slices.DeleteFunc(slices.Clone(graded), func(other string) bool {
				return !w[other].step.inCase || !strings.Contains(other, m.step.caseName)
			})
		}
		w[action] = m
	}
}

// undoneBy returns the actions that a withdrawal names, as "Citation Withdrawn"
// does "Citation Issued", or else those of every case. It returns none if they
// are all of the accusation's case, whose id is known without them.
func (w Words) undoneBy(withdrawal string, graded []string) []string {
	topic := slices.DeleteFunc(wordsOf(withdrawal), func(word string) bool { return slices.Contains(procedural, word) })
	var named, ofCases []string
	for _, action := range graded {
		words := wordsOf(action)
		if len(topic) > 0 && !slices.ContainsFunc(topic, func(word string) bool { return !slices.Contains(words, word) }) {
			named = append(named, action)
		}
		if w[action].step.inCase {
			ofCases = append(ofCases, action)
		}
	}
	if named == nil {
		named = ofCases
	}
	if !slices.ContainsFunc(named, func(action string) bool { return !w[action].step.inCase || w[action].step.caseName != "" }) {
		return nil
	}
	return named
}
