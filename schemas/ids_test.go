package schemas

import (
	"testing"
	"time"
)

func TestIsFiller(t *testing.T) {
	for _, id := range []string{
		"0", "0000000000", "000-00-0000", "00000000-0000-0000-0000-000000000000", "http://hl7.org/fhir/sid/us-npi|0000000000", "urn:staff|",
		"N/A", "#N/A", "n.a.", "NA", "NaN", "NULL", "(null)", `\N`, "<none>", "Unknown", "Not Available", "TBD", "-", "?", `""`, "XXXXX",
		"-1", "urn:staff|-1", "UNLICENSED", "No License", "Applicant",
	} {
		if !IsFiller(id) {
			t.Errorf("%q passes for an id", id)
		}
	}
	for _, id := range []string{"", "a-1", "-12", "10", "007", "0a0", "9999999999", "x", "Na", "nan", "nonet", "unknown-soldier", "李", "urn:null|a", "😀"} {
		if IsFiller(id) {
			t.Errorf("%q passes for a filler", id)
		}
	}
}

func TestAVersionCannotBeRecordedInTheFuture(t *testing.T) {
	for ahead, refused := range map[time.Duration]bool{23 * time.Hour: false, 25 * time.Hour: true} {
		recorded := morning.Add(ahead)
		for _, e := range []Event{
			&Report{Evidence: Evidence{Recorded: recorded}}, &Alias{Recorded: recorded},
			&Record{Recorded: recorded}, &Access{Recorded: recorded}, &AuditCommand{Recorded: recorded},
		} {
			if err := CheckDate(e, morning); (err != nil) != refused {
				t.Errorf("a %s recorded %v after its publication gives %v", e.Type(), ahead, err)
			}
		}
	}
}

func TestHowChangeFeedsAskForADeletion(t *testing.T) {
	for name, value := range map[string]string{
		"_fivetran_deleted": "true", "_ab_cdc_deleted_at": "2026-03-01", "_sdc_deleted_at": "2026-03-01",
		"METADATA$ACTION": "DELETE", "op_type": "D", "DELETED_DTTM": "2026-03-01", "del_flag": "Y", "row_deleted": "-1",
	} {
		if !AsksForDeletion(name, value) {
			t.Errorf("%s: %s is ignored", name, value)
		}
	}
	for _, name := range []string{"delivery_date", "del_date", "deleted_by", "model", "record_date"} {
		if AsksForDeletion(name, "2026-03-01") {
			t.Errorf("%s passes for a deletion", name)
		}
	}
}
