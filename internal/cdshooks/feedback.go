package cdshooks

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/schemas"
)

// An Offer is what a card lets its user confirm. Feedback names only the card, so this must be kept until it comes.
type Offer struct {
	User       string `json:"user"`
	Suggestion string `json:"suggestion"` // its UUID
	// Confirmations are dated when the card was made, so none vouches for a version that the user has not seen.
	Confirmations []*schemas.Confirmation `json:"confirmations"`
}

// Feedback is what a user did with one card.
type Feedback struct {
	Card     string `json:"card"`
	Outcome  string `json:"outcome"`
	Accepted []struct {
		ID string `json:"id"`
	} `json:"acceptedSuggestions"`
	Override struct {
		Reason coding `json:"reason"`
	} `json:"overrideReason"`
}

const accepted, overridden = "accepted", "overridden"

const maxFeedback = 1000

// ParseFeedback reads a body of feedback. Its errors quote nothing of it.
func ParseFeedback(body []byte) ([]Feedback, error) {
	var all struct {
		Feedback []Feedback `json:"feedback"`
	}
	invalid := func(f Feedback) bool { return f.Card == "" || f.Outcome != accepted && f.Outcome != overridden }
	if json.Unmarshal(body, &all) != nil || all.Feedback == nil || slices.ContainsFunc(all.Feedback, invalid) {
		return nil, errors.New(`the body must be a JSON object with a list "feedback", each with a "card" and the "outcome" accepted or overridden`)
	}
	if len(all.Feedback) > maxFeedback {
		return nil, fmt.Errorf("send feedback on at most %d cards at once", maxFeedback)
	}
	return all.Feedback, nil
}

// Takes reports whether the user said that they have checked the entries. Dismissing a card says no such thing.
func (f Feedback) Takes(offer *Offer) bool {
	if reason := f.Override.Reason; f.Outcome == overridden {
		return reason.Code == reasonChecked && (reason.System == reasonSystem || reason.System == "")
	}
	for _, s := range f.Accepted {
		if strings.EqualFold(s.ID, offer.Suggestion) {
			return true
		}
	}
	return false
}
