package auditlog

import (
	"slices"

	"github.com/credence-health/credence/schemas"
)

// A Nature is what kind of thing an agent is.
type Nature int

// The natures. A Person is one who is not known to be a patient.
const (
	Unstated Nature = iota
	Person
	Patient
	Organization
	Process // a machine, a program or a medium
)

// An Agent is a participant in an event.
type Agent struct {
	Nature    Nature   // as far as its id tells
	Roles     []string // DICOM's RoleIDCode; FHIR's type and role
	Requestor bool
	HasID     bool
	HasName   bool
}

// known reports whether the log says who the agent is.
func (a Agent) known() bool { return a.HasID || a.HasName }

// DICOM's role codes (PS3.16, CID 402).
const (
	RoleApplication      = "110150"
	roleLauncher         = "110151"
	roleDestination      = "110152"
	roleSource           = "110153"
	roleDestinationMedia = "110154"
	roleSourceMedia      = "110155"
)

// Is returns the agent's nature: by its id, or else by its roles.
func (a Agent) Is() Nature {
	switch {
	case a.Nature != Unstated:
		return a.Nature
	case has(a.Roles, "PAT"):
		return Patient
	case has(a.Roles, "humanuser", "IRCP", "AUT", "INF", "UserSamlAgent", "UserOauthAgent", "HCP", "ASS", "REP", "PADM", "DADM"):
		return Person
	case has(a.Roles, RoleApplication, roleLauncher, roleDestination, roleSource, roleDestinationMedia, roleSourceMedia,
		"dataprocessor", "homeCommunityId"):
		return Process
	}
	return Unstated
}

// permits reports whether the agent only allowed or released what another got.
func (a Agent) permits() bool {
	const advocate, recordKeeper = "429577009", "159541003" // SNOMED CT's, for IHE BALP's authorizer and custodian
	return has(a.Roles, advocate, recordKeeper, "authorizer", "authserver", "CONSENTER") && !a.receives()
}

func (a Agent) receives() bool { return has(a.Roles, roleDestination, "IRCP") }

// Reader returns the index of the agent who got the data or changed it, or -1.
// That is a person before a process, and never whoever only authorised it. Of a
// disclosure it is the recipient.
func Reader(agents []Agent, action schemas.Action) int {
	// Source and destination follow the data in a read, and the request otherwise.
	client := func(a Agent) bool {
		if action == schemas.ActionRead || action == schemas.ActionDisclose {
			return has(a.Roles, roleDestination)
		}
		return has(a.Roles, roleSource)
	}
	recipient := func(a Agent) bool { return action == schemas.ActionDisclose && a.known() && a.receives() }
	hasRecipient := slices.ContainsFunc(agents, recipient)
	for _, is := range []func(Agent) bool{
		func(a Agent) bool { return recipient(a) && a.Is() != Process },
		func(a Agent) bool { return a.known() && a.Requestor && a.Is() == Person },
		// A patient who asks for a disclosure to another has not read anything.
		func(a Agent) bool { return a.Requestor && a.Is() == Patient && !hasRecipient },
		func(a Agent) bool { return a.known() && a.Requestor && a.Is() == Unstated },
		func(a Agent) bool { return a.known() && a.Is() == Person },
		recipient,
		func(a Agent) bool { return a.known() && a.Requestor && a.Is() == Organization },
		// A person read, and the log does not say who. Their program must not pass for them.
		func(a Agent) bool { return a.Requestor && a.Is() == Person },
		func(a Agent) bool { return a.known() && a.Requestor && client(a) },
		func(a Agent) bool { return a.known() && a.Requestor },
		func(a Agent) bool { return a.Is() == Patient },
		func(a Agent) bool { return a.known() && has(a.Roles, RoleApplication) },
		func(a Agent) bool { return a.known() && client(a) },
		func(a Agent) bool { return a.HasID && a.Is() == Unstated },
	} {
		if i := slices.IndexFunc(agents, func(a Agent) bool { return is(a) && !a.permits() }); i >= 0 {
			return i
		}
	}
	return -1
}

// Sender returns the index of the person who made a disclosure to the agent that
// [Reader] chose, or -1. They had the data in hand too, so naming the recipient
// alone would hide an insider who passes a chart on.
func Sender(agents []Agent, action schemas.Action, reader int) int {
	if action != schemas.ActionDisclose || reader < 0 || !agents[reader].receives() {
		return -1
	}
	return slices.IndexFunc(agents, func(a Agent) bool {
		// The source is usually a system, and a system seldom has a name beside its id.
		namedSource := a.Nature == Unstated && has(a.Roles, roleSource) && a.HasID && a.HasName
		return a.Requestor && a.known() && !a.receives() && !a.permits() && (a.Is() == Person || a.Is() == Unstated || namedSource)
	})
}
