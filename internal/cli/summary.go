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
	s.fact(verb, fmt.Sprintf("%s from %s", events(read.Read), counted(read.Files, "file")))
	var skipped, words []string
	for _, kind := range mostFirst(read.Skipped) {
		skipped = append(skipped, kind+" ("+number(read.Skipped[kind])+")")
	}
	s.fact("Skipped", firstFew(skipped, 12))
	if read.Refused > 0 {
		s.fact("Refused", number(read.Refused)+", each named above")
	}
	for _, word := range mostFirst(read.UnmappedWords) {
		words = append(words, fmt.Sprintf("%q (%s)", word, number(read.UnmappedWords[word])))
	}
	if len(words) > 0 {
		s.fact("Unmapped", strings.Join(words, ", ")+". Say what each word means with --words, or under [words] in the --config file.")
	}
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
