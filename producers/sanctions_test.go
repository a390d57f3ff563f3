package producers_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

// decisions reads a table, and puts each event or refusal in a few words.
func decisions(t *testing.T, options producers.Options, table string) string {
	t.Helper()
	reader, err := producers.NewReader(options)
	if err != nil {
		t.Fatal(err)
	}
	var all []string
	for item, err := range reader.Stream(t.Context(), "in.csv", strings.NewReader(table)) {
		if err != nil {
			t.Fatal(err)
		}
		switch e := item.Event.(type) {
		case *schemas.Sanction:
			text := string(e.Status)
			if !e.Until.IsZero() {
				text += " until " + e.Until.Format(time.DateOnly)
			}
			all = append(all, text)
		case *schemas.Report:
			all = append(all, "report "+string(e.Severity))
		case *schemas.Confirmation:
			all = append(all, fmt.Sprint(e.Practitioner, " confirms ", e.Patient, "/", e.Record, "/", e.Field))
		default:
			all = append(all, "refused")
		}
	}
	return strings.Join(all, ", ")
}

func TestABoardsWordsGiveSanctions(t *testing.T) {
	words := map[string]string{"License Revoked": "extreme", "Cancelled": "revoked", "Suspended for Fees": "report:low", "Suspension Notice": "skip"}
	for action, want := range map[string]string{
		"Revoked":                             "revoked",
		"License Revoked":                     "revoked, report extreme",
		"Voluntary Surrender":                 "surrendered",
		"Summary Suspension":                  "suspended",
		"30-day suspension":                   "suspended until 2026-02-09",
		"Revoked - Stayed; 5 years probation": "restricted until 2031-01-10",
		"Suspension, then 2 years probation":  "suspended",
		"Stay of Revocation Lifted":           "revoked",
		"Reinstated":                          "reinstated",
		"Reinstated after Suspension":         "reinstated",
		"Reinstated on Probation":             "reinstated, restricted",
		"Petition for Reinstatement Granted":  "reinstated",
		"Suspension Terminated":               "unsuspended",
		"Probation Completed":                 "unrestricted",
		"Cancelled":                           "revoked",
		"Suspended for Fees":                  "report low",
		"Suspension Notice":                   "",
		// These change no licence, and have no severity until the word table gives one.
		"Petition to Revoke Probation Filed": "refused",
		"Petition for Reinstatement":         "refused",
		"Reinstatement Denied":               "refused",
		"DEA Registration Surrendered":       "refused",
		"Public Reprimand":                   "refused",
	} {
		if got := decisions(t, producers.Options{Words: words}, "License Number,Type of Action,Date\nA1,\""+action+"\",2026-01-10\n"); got != want {
			t.Errorf("%s: got %q, want %q", action, got, want)
		}
	}
}

func TestTablesOfSanctionsAndConfirmations(t *testing.T) {
	for table, want := range map[string]string{
		"npi,date,status,until\n1,2026-01-10,Suspended,2026-03-01\n1,2026-04-01,retired,\n":                       "suspended until 2026-03-01, refused",
		"LASTNAME,BUSNAME,NPI,EXCLTYPE,EXCLDATE,REINDATE\nVOSS,,1999000011,1128b4,20200120,20250620\n":            "excluded until 2025-06-20",
		"time,patient,record,field,practitioner\n2026-01-10,p1,r1,dose,karen\n2026-01-10,p1,r2,,karen\n":          "karen confirms p1/r1/dose, karen confirms p1/r2/",
		"License Number,Type of Action,Date\nA1,Revoked,soon\n":                                                   "refused",
		"License Number,Type of Action,Date,End Date\nA1,Probation,2026-01-10,2027-01-10\n,Revoked,2026-01-10,\n": "restricted until 2027-01-10, refused",
	} {
		if got := decisions(t, producers.Options{}, table); got != want {
			t.Errorf("%s: got %q, want %q", table, got, want)
		}
	}
}
