package cli

import (
	"fmt"
	"strings"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

// The lines that run, check, publish and status have in common. Most stay
// silent when they have nothing to say.

func (s *screen) reading(verb string, read producers.Summary) {
	s.readingFrom(verb, counted(read.Files, "file"), read)
}

func (s *screen) readingFrom(verb, inputs string, read producers.Summary) {
	s.fact(verb, events(read.Read)+" from "+inputs)
	s.fact("Messages", byCount(read.Messages))
	if len(read.ProviderFrom) > 0 {
		s.fact("Sources", fmt.Sprintf("in HL7 v2, practitioners came from %s; providers from %s", byCount(read.PractitionerFrom), byCount(read.ProviderFrom)))
	}
	if len(read.OtherAuthorities) > 0 {
		s.fact("Patients", "filed with their authority, which --patient-authority does not name: "+byCount(read.OtherAuthorities))
	}
	s.fact("Skipped", byCount(read.Skipped))
	var words []string
	if read.Refused > 0 {
		s.fact("Refused", number(read.Refused)+", for the reasons above")
	}
	for _, word := range mostFirst(read.UnmappedWords) {
		words = append(words, fmt.Sprintf("%q (%s)", word, number(read.UnmappedWords[word])))
	}
	if len(words) > 0 {
		const shown = 30
		s.fact("Unmapped", firstFew(words, shown)+". Say what each word means with --words, or under [words] in the --config file."+whereTheRestIs(len(words), shown))
	}
}

// byCount lists the most frequent names, each with its count.
func byCount(counts map[string]int) string {
	var items []string
	for _, name := range mostFirst(counts) {
		items = append(items, name+" ("+number(counts[name])+")")
	}
	return firstFew(items, 12)
}

// whereTheRestIs ends the text about a list, if that list was cut short.
func whereTheRestIs(total, shown int) string {
	if total <= shown {
		return ""
	}
	return " For the whole list, use credence check --format json."
}

// events writes counts by type, in the order of the topics.
func events[N int | int64](counts map[schemas.Type]N) string {
	var parts []string
	for _, topic := range schemas.InputTopics() {
		noun := strings.NewReplacer("_", " ", "fhir", "FHIR resource").Replace(string(topic.Type))
		if n := counts[topic.Type]; n > 0 {
			parts = append(parts, counted(n, noun))
		}
	}
	if parts == nil {
		return "no events"
	}
	return strings.Join(parts, ", ")
}

func (s *screen) verdicts(label string, counts map[schemas.Verdict]int64) {
	bad, unsure, good := counts[schemas.Unreliable], counts[schemas.Uncertain], counts[schemas.Reliable]
	if bad+unsure+good > 0 {
		s.fact(label, fmt.Sprintf("%s unreliable, %s uncertain, %s reliable", number(bad), number(unsure), number(good)))
	}
}

func (s *screen) audits(given tally) {
	if given.audits+given.recommendations > 0 {
		s.fact("Audits", fmt.Sprintf("%s answered, with %s; %s of recommendations",
			number(given.audits), counted(given.unusual, "unusual read"), counted(given.recommendations, "set")))
	}
	const advice = " The log and the audit commands may write a patient's id differently."
	switch given.strangers {
	case 0:
	case given.audits:
		s.fact("Warning", "No audited patient is in the log."+advice)
	default:
		s.fact("Warning", fmt.Sprintf("In %s of %s the patient is not in the log.", number(given.strangers), counted(given.audits, "audit"))+advice)
	}
}

func (s *screen) load(load schemas.Load, read producers.Summary) {
	if load.ID != "" && len(read.Read) > 0 {
		s.fact("Load", load.ID+", which credence loads undo takes back")
	}
}

func (s *screen) superseded(in *intake) {
	if in.superseded == 0 {
		return
	}
	s.fact("Superseded", fmt.Sprintf("%s superseded by another version, and changed nothing: %s. %s",
		countedWith(in.superseded, "event", "was", "were"), someOf(in.firstSuperseded[:min(len(in.firstSuperseded), aFew)], in.superseded), consumers.SupersededRemedy)+
		whereTheRestIs(in.superseded, aFew))
}

// unplaced counts what is stored, but is in no result for want of a patient.
func (s *screen) unplaced(totals consumers.Totals) {
	if n := totals.ReadsWithoutPatient; n > 0 {
		s.fact("No patient", countedWith(n, "read", "has", "have")+" no known patient, and cannot show in any audit.")
	}
	if n := totals.RecordsWithoutPatient; n > 0 {
		s.fact("No patient", countedWith(n, "record", "is", "are")+" about no patient, and cannot get a verdict.")
	}
}

// doubtfulIDs names the ids that may put evidence on the wrong agent, or keep it from the right one.
func (s *screen) doubtfulIDs(m consumers.Mismatches) {
	var similar, conflicts []string
	for _, group := range m.Similar[:min(aFew, len(m.Similar))] {
		ids := make([]string, len(group))
		for i, agent := range group {
			ids[i] = agent.ID
		}
		similar = append(similar, fmt.Sprintf("%s %s", group[0].Kind, firstFew(quoted(ids), aFew)))
	}
	s.list("Similar ids", "These nearly match, but count as different agents. Write them alike, or link them with alias events.", similar, len(m.Similar))
	for _, c := range m.Conflicts[:min(aFew, len(m.Conflicts))] {
		conflicts = append(conflicts, fmt.Sprintf("%s %q: %s", c.Kind, c.ID, firstFew(quoted(c.Resources), aFew)))
	}
	s.list("Conflicts", "Each of these ids is claimed by several aliases or resources, and so links none.", conflicts, len(m.Conflicts))
}

// list writes a fact and the first of a number of items. Each has a line to itself
// that is not wrapped, since a break would hide a space in an id.
func (s *screen) list(label, text string, first []string, total int) {
	if total == 0 {
		return
	}
	s.fact(label, text)
	for _, item := range first {
		s.line(pad("", factIndent) + printable(item))
	}
	if more := total - len(first); more > 0 {
		s.fact("", fmt.Sprintf("and %s more, which credence check --format json lists", number(more)))
	}
}

// joins says how well the records and the evidence met. Ids that fail to join
// give the same verdict as honest ignorance, so only this tells them apart.
func (s *screen) joins(status consumers.Status, remedy string) {
	var shares []string
	poor := false
	for _, kind := range []schemas.Kind{schemas.Practitioner, schemas.Provider} {
		if c := status.Coverage[kind]; c.Named > 0 {
			shares = append(shares, fmt.Sprintf("%s of %s (%d%%)", number(c.WithEvidence), counted(c.Named, string(kind)), 100*c.WithEvidence/c.Named))
			poor = poor || 2*c.WithEvidence < c.Named
		}
	}
	if shares != nil {
		s.fact("Evidence", "for "+strings.Join(shares, " and ")+" that the records name")
	}
	switch {
	case poor && status.Totals.Agents == 0:
		s.fact("Warning", `With no experiences, ratings or reports, every verdict is "uncertain".`)
	case poor:
		s.fact("Warning", `Where evidence is missing, "uncertain" may only mean that the records and the evidence use different ids: `+remedy+".")
	}
	if n := status.Totals.UnmatchedWithdrawals; n > 0 {
		s.fact("Unmatched", counted(n, "withdrawal")+" of evidence that has not been seen. A withdrawal repeats the subject and the id, or the rater.")
	}
}
