package cdshooks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// A Response is the answer to a hook.
type Response struct {
	Cards []Card `json:"cards"`
}

// A Card is what the EHR shows.
type Card struct {
	UUID              string       `json:"uuid"`
	Summary           string       `json:"summary"` // it holds no text of users'
	Detail            string       `json:"detail"`  // in Markdown
	Indicator         string       `json:"indicator"`
	Source            source       `json:"source"`
	Suggestions       []suggestion `json:"suggestions,omitempty"`
	SelectionBehavior string       `json:"selectionBehavior,omitzero"`
	OverrideReasons   []coding     `json:"overrideReasons"`
	Links             []link       `json:"links"`
}

type source struct {
	Label string `json:"label"`
}

type suggestion struct {
	Label string `json:"label"`
	UUID  string `json:"uuid"`
}

type coding struct {
	System  string `json:"system"`
	Code    string `json:"code"`
	Display string `json:"display"`
}

type link struct {
	Label string `json:"label"`
	URL   string `json:"url"`
	Type  string `json:"type"`
}

const (
	reasonSystem  = "https://github.com/credence-health/credence/fhir/CodeSystem/override-reason"
	reasonChecked = "checked"
)

// An Entry is a field that alerts, with its record.
type Entry struct {
	Record *schemas.Reliability
	Field  *schemas.FieldReliability
}

// An Alert is what there is to warn of in a chart.
type Alert struct {
	Listed []Entry // empty if there is nothing
	Total  int
}

// maxListed is as many entries as a clinician will read on a card.
const maxListed = 10

// urgentTypes are the starts of the ids of the records that an order rests on most, in that order.
var urgentTypes = []string{"AllergyIntolerance/", "Medication", "Condition/"}

func urgency(r *schemas.Reliability) int {
	if i := slices.IndexFunc(urgentTypes, func(start string) bool { return strings.HasPrefix(r.ID, start) }); i >= 0 {
		return i
	}
	return len(urgentTypes)
}

// AlertOf picks the entries for a card: the urgent types first, and of each type the newest.
func AlertOf(records []*schemas.Reliability) Alert {
	var all []Entry
	for _, r := range records {
		for i := range r.Fields {
			if r.Fields[i].Alerts() {
				all = append(all, Entry{r, &r.Fields[i]})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(urgency(a.Record), urgency(b.Record)), b.Record.Time.Compare(a.Record.Time))
	})
	return Alert{all[:min(len(all), maxListed)], len(all)}
}

// Card words the alert. The chart is the URL of the patient's page. Unless the offer is nil, the user can confirm from the card.
func (a Alert) Card(uuid, chart string, offer *Offer) Card {
	card := Card{
		UUID: uuid, Indicator: "warning", Source: source{"Credence"}, Detail: a.detail(),
		Summary:         fmt.Sprintf("Confirm %d entries in this chart before you rely on them: their source is unreliable", a.Total),
		OverrideReasons: []coding{{reasonSystem, "not-relevant", "Not relevant to what I am doing"}},
		Links:           []link{{"See the entries and the reasons", chart, "absolute"}},
	}
	checked := "I have checked the entries listed here, and they are right"
	if a.Total == 1 {
		card.Summary = "Confirm 1 entry in this chart before you rely on it: its source is unreliable"
		checked = "I have checked this entry, and it is right"
	}
	if offer == nil {
		return card
	}
	if len(offer.Confirmations) < len(a.Listed) {
		checked = "I have checked the entries listed here that others made, and they are right"
	}
	// Some EHRs show no suggestion that changes nothing in the chart, and others no override reasons.
	card.Suggestions, card.SelectionBehavior = []suggestion{{checked, offer.Suggestion}}, "at-most-one"
	card.OverrideReasons = append(card.OverrideReasons, coding{reasonSystem, reasonChecked, checked})
	return card
}

// detail has a paragraph for each source with its reasons, and under it a list of its entries.
func (a Alert) detail() string {
	var sources []string
	lists := map[string]string{}
	for _, e := range a.Listed {
		source := e.source()
		if lists[source] == "" {
			sources = append(sources, source)
		}
		lists[source] += "- " + e.title() + "\n"
	}
	var text strings.Builder
	for _, source := range sources {
		text.WriteString(source + "\n\n" + lists[source] + "\n")
	}
	if more := a.Total - len(a.Listed); more > 0 {
		fmt.Fprintf(&text, "Follow the link for the other %d. ", more)
	}
	return text.String() + "A verdict is about who made an entry, not about its value."
}

func (e Entry) source() string {
	f, text := e.Field, "Entered"
	if who := cmp.Or(f.PractitionerName, string(f.Practitioner)); who != "" {
		text += " by " + escape(who)
	}
	if where := cmp.Or(f.ProviderName, string(f.Provider)); where != "" {
		text += " at " + escape(where)
	}
	text += "."
	for _, reason := range f.Reasons {
		if reason.Code != "confirm" { // the summary says that
			text += " " + reason.Text
		}
	}
	return text
}

func (e Entry) title() string {
	title := "**" + cmp.Or(escape(e.Field.Display), escape(e.Field.Name), "An entry") + "**"
	if e.Field.Status != "" { // without it, a refuted allergy would read as an allergy
		title += " (" + escape(e.Field.Status) + ")"
	}
	if !e.Record.Time.IsZero() {
		title += ", " + e.Record.Time.UTC().Format("2 January 2006")
	}
	return title
}
