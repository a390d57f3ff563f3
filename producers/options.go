package producers

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/credence-health/credence/producers/hl7"
	"github.com/credence-health/credence/producers/internal/table"
	"github.com/credence-health/credence/schemas"
)

// Options say how to read files. The zero value reads UTF-8 files whose keys
// and columns have the contract's names.
type Options struct {
	Type      string            `help:"Event type of spreadsheets, and of JSON that names none. By default a spreadsheet's columns tell." placeholder:"TYPE"`
	Map       map[string]string `help:"The column that holds a key, such as doctor=USER_ID." placeholder:"KEY=COLUMN"`
	Words     map[string]string `help:"What a spreadsheet's word means, such as Revoked=extreme or Dismissed=withdrawn." placeholder:"WORD=MEANING"`
	Preset    string            `help:"The system that exported the spreadsheets: openemr or epic-clarity. By default their columns tell." placeholder:"NAME"`
	Timezone  string            `help:"Zone of dates and times that name none, such as America/Chicago or UTC." placeholder:"ZONE"`
	DateOrder string            `help:"How to read a date such as 03/04/2026: dmy, mdy or ymd. By default the file's other dates tell." placeholder:"ORDER"`
	Dated     string            `help:"Date of the evidence in a spreadsheet that has no column for it, such as a snapshot of ratings." placeholder:"DATE"`
	Encoding  string            `help:"Encoding of text files that have no byte-order mark, such as windows-1252. UTF-8 by default." placeholder:"NAME"`
	SharedIDs bool              `name:"shared-ids" help:"FHIR resources under different base URLs have one set of ids, as when one server has two names. By default those of a second server are refused."`

	// PatientSystems are as in [fhir.Options], whose flag sets both.
	PatientSystems []string `kong:"-"`

	Authorities hl7.Authorities `embed:""`
}

// tables checks the settings that spreadsheets need, some of which JSON shares.
func (o Options) tables() (s table.Settings, err error) {
	if o.Type != "" {
		if s.Type, err = schemas.ParseType(strings.ReplaceAll(o.Type, "-", "_")); err != nil {
			return s, fmt.Errorf("--type: %w", err)
		}
	}
	if o.Timezone != "" {
		if s.Location, err = time.LoadLocation(o.Timezone); err != nil {
			return s, fmt.Errorf("--timezone %q is not known: give a name such as America/Chicago or UTC", o.Timezone)
		}
	}
	if s.Dated = strings.TrimSpace(o.Dated); s.Dated != "" {
		if _, _, err := schemas.ParseTime("--dated", s.Dated, s.Location, schemas.StartOfDay); err != nil {
			return s, fmt.Errorf("--dated %q is no date: give one such as 2026-03-01", o.Dated)
		}
	}
	var errs [4]error
	s.Columns, errs[0] = table.ParseColumns(o.Map)
	s.Words, errs[1] = table.ParseWords(o.Words)
	s.Preset, errs[2] = table.ParsePreset(o.Preset)
	s.DateOrder, errs[3] = table.ParseDateOrder(o.DateOrder)
	return s, cmp.Or(errs[:]...)
}
