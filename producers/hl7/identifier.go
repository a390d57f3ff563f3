package hl7

import (
	"cmp"
	"slices"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// An Authority is whoever assigned an id: HL7's type HD. Either part may be empty.
type Authority struct {
	Name      string // local to the sender
	Universal string // such as an OID
}

// authorityIn reads an HD that is a component.
func authorityIn(v value) Authority {
	return Authority{Name: v.subcomponent(1).text(), Universal: v.subcomponent(2).text()}
}

const oidScheme = "urn:oid:"

// System returns the authority as FHIR would name it in an identifier. The
// universal id is preferred, since two senders can use one name.
func (a Authority) System() string {
	system := cmp.Or(a.Universal, a.Name)
	if strings.Count(system, ".") >= 2 && strings.Trim(system, "0123456789.") == "" {
		return oidScheme + system
	}
	return system
}

// among reports whether a list has the authority's name or its universal id.
func (a Authority) among(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		name = strings.TrimPrefix(strings.TrimSpace(name), oidScheme)
		return name != "" && (strings.EqualFold(name, a.Name) || strings.EqualFold(name, strings.TrimPrefix(a.Universal, oidScheme)))
	})
}

// An Identifier is an id with its authority: HL7's type CX, and the like parts of XCN and XON.
type Identifier struct {
	Value     string
	Authority Authority
	Type      string // of table 0203, such as MR for a medical record number
}

// String returns system|value, or the value alone where there is no authority.
func (id Identifier) String() string {
	if system := id.Authority.System(); system != "" {
		return schemas.CleanID(system + "|" + id.Value)
	}
	return schemas.CleanID(id.Value)
}

func (id Identifier) absent() bool { return id.Value == "" || schemas.IsFiller(id.Value) }

var (
	socialSecurityAuthorities = []string{"SS", "SSN", "SSA", "USSSA", "2.16.840.1.113883.4.1", "http://hl7.org/fhir/sid/us-ssn"}
	// These are passports, driving licences, and national person and health numbers.
	nationalTypes = []string{"PPN", "DL", "NI", "NH", "NHS", "NHSNMBR", "CZ", "TAX"}
	// These give national numbers to patients, but not to staff.
	nationalAuthorities = []string{"NHS", "NHSNBR", "2.16.840.1.113883.2.1.4.1"}
)

// socialSecurity spares a record number, since a hospital's initials may be SS.
func (id Identifier) socialSecurity() bool {
	return id.Type == "SS" || id.Type == "SSN" || !id.isRecordNumber() && id.Authority.among(socialSecurityAuthorities)
}

// national includes the type NNxxx, in which xxx is a country.
func (id Identifier) national() bool {
	return id.socialSecurity() || slices.Contains(nationalTypes, id.Type) || strings.HasPrefix(id.Type, "NN")
}

// Authorities name the site's own assigning authorities. Their ids are used as they
// stand, so that they match those in the site's other data. Any other id gets its
// authority in front, so that two hospitals' patient 7 stay two people.
//
// Each list holds the names and universal ids of one series of ids.
type Authorities struct {
	Patient []string `name:"patient-authority" placeholder:"NAME" help:"The assigning authority whose ids identify patients in HL7 v2 and ATNA, by name or OID. List each way in which senders write it."`
	Staff   []string `name:"staff-authority" placeholder:"NAME" help:"The assigning authority of the ids that your evidence uses for practitioners and providers, by name or OID."`
}

// entityID returns the id of an order, a document or an entry: HL7's type EI. Some
// senders leave the id empty and write it in the place of the universal id.
func entityID(field value) string {
	id := Identifier{Value: field.component(1).text(), Authority: Authority{field.component(2).text(), field.component(3).text()}}
	if id.Value == "" {
		id.Value, id.Authority.Universal = id.Authority.Universal, ""
	}
	if id.absent() {
		return ""
	}
	return id.String()
}
