package web

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/schemas"
)

func (s *site) chartOf(patient string) (records, accesses bool) {
	officer := s.role[auth.Officer]
	return s.want(200, officer, "GET /v1/patients/"+patient+"/records", "").at("records", 0) != nil,
		s.want(200, officer, "POST /v1/patients/"+patient+"/audits", "").at("accesses", 0) != nil
}

func TestAnAdminHoldsAndErasesAPatient(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		admin := s.role[auth.Admin]
		s.post(record("zoe", "r1", "dr"), record("mrn-5", "r2", "dr"), access("zoe", "dr", 1), access("mrn-5", "dr", 2), access("mrn-5", "dr", 3),
			command("zoe"), record("bob", "r", "dr"), access("bob", "dr", 1),
			`{"type":"alias","kind":"patient","id":"zoe","same_as":["mrn-5"],"time":"2026-01-01"}`)
		want := func(a answer, states, counts string) {
			t.Helper()
			got := fmt.Sprint(a.at("ids"), a.at("erased"), a.at("kept"))
			if !slices.Contains(strings.Fields(states), a.at("state").(string)) || got != counts {
				t.Errorf("the receipt is %s with %s, want %s with %s", a.at("state"), got, states, counts)
			}
		}
		const keepingLogs = "[zoe mrn-5] map[accesses:0 questions:1 records:2] map[accesses:3 questions:0 records:0]"
		want(s.want(200, admin, "GET /v1/patients/mrn-5/erasure?logs=keep", ""), "preview", keepingLogs)

		s.want(400, admin, "DELETE /v1/patients/zoe", "")
		s.want(400, admin, "DELETE /v1/patients/zoe?logs=erase&dry-run=true", "")
		s.want(204, admin, "PUT /v1/patients/mrn-5/holds?name=case+14", "")
		s.want(423, admin, "DELETE /v1/patients/zoe?logs=erase", "")
		first := s.want(200, admin, "GET /v1/holds?limit=1", "")
		second := s.want(200, admin, "GET /v1/holds?limit=1&after="+first.at("next").(string), "")
		if first.at("holds", 0, "by") != "admin" || second.at("holds", 0, "name") != "case 14" || second.at("next") != nil {
			t.Errorf("the holds are %s and %s", first.text, second.text)
		}
		s.want(404, admin, "DELETE /v1/patients/zoe/holds", "")
		s.want(204, admin, "DELETE /v1/patients/zoe/holds?name=case+14", "")
		if records, _ := s.chartOf("zoe"); !records {
			t.Fatal("the patient is gone before the order")
		}

		want(s.want(200, admin, "DELETE /v1/patients/zoe?logs=keep", ""), "erased swept", keepingLogs)
		if records, accesses := s.chartOf("mrn-5"); records || !accesses {
			t.Errorf("keeping the logs left records=%t and accesses=%t", records, accesses)
		}
		if records, accesses := s.chartOf("bob"); !records || !accesses {
			t.Fatal("another patient has lost data")
		}
		want(s.want(200, admin, "DELETE /v1/patients/bob?logs=erase", ""), "erased swept",
			"[bob] map[accesses:1 questions:0 records:1] map[accesses:0 questions:0 records:0]")

		s.want(204, admin, "DELETE /v1/loads/"+s.want(200, admin, "GET /v1/loads", "").at("loads", 0, "id").(string), "")
		var orders []string
		log := s.want(200, s.role[auth.Officer], "GET /v1/reads?what=undo&what=erase&what=hold&what=release", "")
		for i := 0; log.at("reads", i) != nil; i++ {
			orders = append(orders, fmt.Sprint(log.at("reads", i, "what"), " by ", log.at("reads", i, "name")))
		}
		if got := strings.Join(orders, ", "); got != "undo by admin, erase by admin, erase by admin, release by admin, hold by admin" || strings.Contains(log.text, "bob") {
			t.Errorf("the log has %s:\n%s", got, log.text)
		}
	})
}

func TestAReceiptTakesRetentionFromTheBroker(t *testing.T) {
	t.Parallel()
	kafka := fakeKafka(t)
	s := workerSite(t, kafka, miniredis.RunT(t)).withRoles()
	client := must(kgo.NewClient(kgo.SeedBrokers(kafka.Brokers...)))
	defer client.Close()
	must(kadm.NewClient(client).AlterTopicConfigs(t.Context(), []kadm.AlterConfig{
		{Name: "retention.ms", Value: new("172800000")}, {Name: "segment.ms", Value: new("86400000")},
	}, "test.audit-results"))

	a, remains := s.want(200, s.role[auth.Admin], "GET /v1/patients/zoe/erasure?logs=erase", ""), map[string]int{}
	for i := 0; a.at("remains", i) != nil; i++ {
		remains[a.at("remains", i, "where").(string)] = i
	}
	by, _ := a.at("remains", remains["The topic test.audit-results"], "by").(string)
	if left := time.Until(must(time.Parse(time.RFC3339, by))); left < 72*time.Hour || left > 73*time.Hour {
		t.Errorf("with two days of retention and segments of one, the results leave in %v", left)
	}
	forever := remains["The topic test.reliability"]
	if a.at("remains", forever, "by") != nil || !strings.Contains(a.at("remains", forever, "until").(string), "keeps everything") {
		t.Errorf("for a topic with no retention, the receipt is %s", a.text)
	}
}

// TestEveryRouteAgainstEveryRole keeps the role ingest off the routes for orders. This keeps orders out of what it may send.
func TestInputGivesNoOrder(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		load := s.want(200, s.role[auth.Ingest], "POST /v1/events", record("zoe", "r", "dr")+"\n"+record("bob", "r", "dr")).at("load").(string)
		s.want(204, s.role[auth.Admin], "PUT /v1/patients/bob/holds", "")
		for _, members := range []string{
			`"order":"erase","patients":["zoe"],"patient":"zoe","logs":"erase"`, `"order":"hold","patients":["zoe"]`,
			`"order":"release","patients":["bob"]`, `"order":"undo","load":"` + load + `"`,
		} {
			order := "{" + members + `,"by":"a producer"}`
			for _, body := range []string{order, `{"type":"order",` + order[1:], `{"type":"erasure",` + order[1:]} {
				s.want(422, s.role[auth.Ingest], "POST /v1/events", body)
			}
			s.want(400, s.role[auth.Ingest], "POST /v1/events?type=order", order)
			if kafka := s.backend.brokers(); kafka != nil {
				client := must(kgo.NewClient(kgo.SeedBrokers(kafka.Brokers...)))
				for _, topic := range schemas.InputTopics() {
					must(0, client.ProduceSync(t.Context(), &kgo.Record{Topic: topic.In(kafka.Namespace), Value: []byte(order)}).FirstErr())
				}
				client.Close()
			}
		}
		s.want(422, s.role[auth.Ingest], "POST /v1/events", "type,order,patients,logs,by\norder,erase,zoe,erase,a producer\n")
		holds := s.want(200, s.role[auth.Admin], "GET /v1/holds", "")
		if records, _ := s.chartOf("zoe"); !records || holds.at("holds", 0, "patient") != "bob" || holds.at("holds", 1) != nil {
			t.Errorf("the input has changed something: records=%t, and the holds are %s", records, holds.text)
		}
	})
}
