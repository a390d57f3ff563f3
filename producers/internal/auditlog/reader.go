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
	Nature     Nature   // as far as its id tells
	Roles      []string // DICOM's RoleIDCode; FHIR's type and role
	Requestor  bool
	Identified bool // the log gives an id
	Named      bool // the log gives an id or a name
}

// Role codes that an agent may be written with.
const (
	RoleApplication = "110150" // DICOM's, like the next two
	RoleDestination = "110152"
	RoleSource      = "110153"
	RoleAuthorizer  = "429577009" // SNOMED CT's patient advocate, as IHE BALP uses it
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
	case has(a.Roles, RoleApplication, "110151", RoleDestination, RoleSource, "110154", "110155", "dataprocessor", "homeCommunityId"):
		return Process
	}
	return Unstated
}

// permits reports whether the agent only allowed or released what another got.
func (a Agent) permits() bool {
	const recordKeeper = "159541003" // IHE BALP's custodian of a disclosure
	return has(a.Roles, RoleAuthorizer, recordKeeper, "authorizer", "authserver", "CONSENTER") && !a.receives()
}

func (a Agent) receives() bool { return has(a.Roles, RoleDestination, "IRCP") }

// Reader returns the index of the agent who got the data or changed it, or -1.
// That is a person before a process, and never whoever only authorised it. Of a
// disclosure it is the recipient.
func Reader(agents []Agent, action schemas.Action) int {
	// Source and destination follow the data in a read, and the request otherwise.
	client := func(a Agent) bool {
		if action == schemas.ActionRead || action == schemas.ActionDisclose {
			return has(a.Roles, RoleDestination)
		}
		return has(a.Roles, RoleSource)
	}
	recipient := func(a Agent) bool { return action == schemas.ActionDisclose && a.Named && a.receives() }
	for _, is := range []func(Agent) bool{
		func(a Agent) bool { return recipient(a) && a.Is() != Process },
		func(a Agent) bool { return a.Named && a.Requestor && a.Is() == Person },
		// A patient who asks for a disclosure to another has not read anything.
		func(a Agent) bool { return a.Requestor && a.Is() == Patient && !slices.ContainsFunc(agents, recipient) },
		func(a Agent) bool { return a.Named && a.Requestor && a.Is() == Unstated },
		func(a Agent) bool { return a.Named && a.Is() == Person },
		recipient,
		func(a Agent) bool { return a.Named && a.Requestor && a.Is() == Organization },
		// A person read, and the log does not say who. Their program must not pass for them.
		func(a Agent) bool { return a.Requestor && a.Is() == Person },
		func(a Agent) bool { return a.Named && a.Requestor && client(a) },
		func(a Agent) bool { return a.Named && a.Requestor },
		func(a Agent) bool { return a.Is() == Patient },
		func(a Agent) bool { return a.Named && has(a.Roles, RoleApplication) },
		func(a Agent) bool { return a.Named && client(a) },
		func(a Agent) bool { return a.Identified && a.Is() == Unstated },
	} {
		if i := slices.IndexFunc(agents, func(a Agent) bool { return is(a) && !a.permits() }); i >= 0 {
			return i
		}
	}
	return -1
}
